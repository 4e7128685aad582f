import { and, not, or, type StateValue, stateIn } from 'xstate';

/** What XState hangs on the functions that its guard and action creators return. */
interface Builtin {
  type?: string;
  check?: unknown;
  guards?: unknown[];
  stateValue?: StateValue;
}

// Told apart by `check`, since a minifier renames the functions.
const [AND, OR, NOT, STATE_IN] = [and([]), or([]), not(() => true), stateIn('')].map((g) => (g as Builtin).check);

/** A guard as an expression, such as `isReady && !(isLate || isFull)`. */
export function guardName(guard: unknown, isOperand = false): string {
  const { check, guards = [], stateValue } = guard as Builtin;
  if (check === NOT) return `!${guardName(guards[0], true)}`;
  if (check === STATE_IN) return `in(${typeof stateValue === 'string' ? stateValue : JSON.stringify(stateValue)})`;
  if (check !== AND && check !== OR) return nameOf(guard);
  const expression = guards.map((each) => guardName(each, true)).join(check === AND ? ' && ' : ' || ');
  return isOperand ? `(${expression})` : expression;
}

/** An action, with its parameter if that is one word or number. */
export function actionName(action: unknown): string {
  const { params } = action as { params?: unknown };
  return typeof params === 'string' || typeof params === 'number' ? `${nameOf(action)}(${params})` : nameOf(action);
}

/** An anonymous function takes the name of the config key that holds it, which says nothing. */
const CONFIG_KEYS = new Set(['', 'guard', 'actions', 'entry', 'exit']);

function nameOf(reference: unknown): string {
  if (typeof reference === 'string') return reference;
  const { type, name = '' } = reference as Builtin & { name?: string };
  return type?.replace(/^xstate\./, '') ?? (CONFIG_KEYS.has(name) ? 'inline' : name);
}
