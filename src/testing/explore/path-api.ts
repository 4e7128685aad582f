import type { ExchangeInput } from '../../../machines/exchange/context.ts';
import { type FakeApi, fakeApi } from '../fake/fake-api.ts';
import { type Gate, gate } from '../fake/gate.ts';
import type { FakeRequest, Part, Step } from '../fake/script.ts';
import type { Move } from '../report/move.ts';
import { actorOf } from './actor-tree.ts';
import { REPLY_USAGE } from './moves/api.ts';
import type { ExchangeView, Taken } from './world.ts';

/** A request that the path has, and the moves that answer it. */
interface Expected {
  view: ExchangeView;
  parts: { move: Move; gate: Gate }[];
}

/** The fake API, scripted to play the model's part in a run. Each of the API's moves waits until its step is made. */
export class PathApi {
  readonly api: FakeApi = fakeApi((request) => this.#answer(request));
  readonly #gates = new Map<Taken, Gate[]>();
  readonly #begun = new Map<Taken, Expected[]>();
  /** The requests that the app should have sent by now, and has not. */
  #due: Expected[] = [];
  #unexpected = 0;

  constructor(steps: readonly Taken[]) {
    const latest = new Map<number, Expected>();
    for (const outer of steps) {
      const [gates, begun]: [Gate[], Expected[]] = [[], []];
      for (const { move, serial, step } of withInner(outer)) {
        if (move && serial !== undefined && move.type !== 'api.stall') {
          gates.push(gate());
          latest.get(serial)?.parts.push({ move, gate: gates.at(-1) as Gate });
        }
        for (const view of step.requests) {
          begun.push({ view, parts: [] });
          latest.set(view.monitor.serial, begun.at(-1) as Expected);
        }
      }
      this.#gates.set(outer, gates);
      this.#begun.set(outer, begun);
    }
  }

  /** Lets the API do its part in a step. */
  open(step: Taken): void {
    this.#due.push(...(this.#begun.get(step) ?? []));
    for (const each of this.#gates.get(step) ?? []) each.open();
  }

  /** Throws unless the app has sent the requests of the steps so far, and no others. */
  check(): void {
    const [refusal] = this.api.refusals;
    if (refusal) throw new Error(`The API refused a request: ${refusal}`);
    if (this.#unexpected > 0) throw new Error('The app asked the model, and on this path it does not.');
    if (this.#due.length > 0) throw new Error('On this path the model is asked now, and the app has not asked it.');
  }

  /** Agents that run side by side are told apart by their prompts, and then by their order. */
  #answer(request: FakeRequest): Step {
    const sent = JSON.stringify([request.system, request.history]);
    const likeness = ({ view: { ref, config } }: Expected): number =>
      [(actorOf(ref).options.input as ExchangeInput).prompt, config.prefix.system].filter(
        (text) => typeof text === 'string' && sent.includes(JSON.stringify(text)),
      ).length;
    const [expected] = this.#due.toSorted((a, b) => likeness(b) - likeness(a));
    this.#due = this.#due.filter((each) => each !== expected);
    if (!expected) this.#unexpected++;
    return responseFor(expected?.parts ?? []);
  }
}

/** A step, and those of the Exchanges that it played by their outcomes. */
function withInner(taken: Taken): Taken[] {
  return [taken, ...taken.step.asides.flatMap((aside) => ('segment' in aside ? aside.segment.steps : []))];
}

function responseFor([first, ...rest]: Expected['parts']): Step {
  if (!first) return { before: gate(), content: [] };
  if (first.move.response) return { before: first.gate, ...first.move.response };
  const last = rest.at(-1)?.move;
  const content = [first.move.blocks ?? [], ...rest.map(partsOf), last?.stop ? [] : [gate()]].flat();
  const { inputTokens, outputTokens } = REPLY_USAGE;
  const usage = {
    input_tokens: last?.type === 'api.toolsFillContext' ? 1_000_000 : inputTokens,
    output_tokens: outputTokens,
  };
  return { before: first.gate, content, stop: last?.stop, usage };
}

function partsOf({ move: { type, blocks = [] }, gate }: Expected['parts'][number]): Part[] {
  if (type === 'api.disconnect') return [gate, { fault: 'disconnect' }];
  // The fake signs a summary that it is given as text.
  return [gate, ...blocks.map((block) => (block.type === 'compaction' ? String(block.content) : block))];
}
