import type { StateValue } from 'xstate';

/** The innermost states of a state value, each as a dotted path such as `running.toolTurn`. */
export function pathsOf(value: StateValue): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value).flatMap(([key, inner = {}]) => {
    const paths = pathsOf(inner);
    return paths.length > 0 ? paths.map((path) => `${key}.${path}`) : key;
  });
}
