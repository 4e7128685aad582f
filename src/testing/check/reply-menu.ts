import fc, { type GeneratorValue } from 'fast-check';
import { canonical } from '../../json/text.ts';
import type { Item, Menu } from './moves.ts';
import { drawn, plainer, type Values } from './value-menu.ts';

/** The calls of one reply. */
export type Reply = [tool: string, input: unknown][];

/** A tool that `anyModel` can call. */
export interface Callable {
  name: string;
  inputs: Values;
  /** It has no effect and nothing checks its calls, so it makes no difference what runs beside it. */
  isInert: boolean;
  /** Its calls do the same in one reply as in several. */
  takesTurns: boolean;
}

/** The replies that `anyModel` can give to one request. */
export class ReplyMenu implements Menu {
  readonly #tools: readonly Callable[];
  readonly #offered: readonly string[];
  readonly #lastRead: () => unknown;

  constructor(tools: readonly Callable[], offered: readonly string[], lastRead: () => unknown) {
    this.#lastRead = lastRead;
    this.#tools = tools;
    this.#offered = offered;
  }

  /** Each call alone. The search widens those that run. */
  items(): Item[] {
    const lastRead = canonical(this.#lastRead() ?? null);
    return this.#tools.flatMap(({ name, inputs, isInert }) => {
      const isWithheld = !this.#offered.includes(name);
      const isLocal = (input: unknown): boolean => isWithheld || canonical([name, input]) === lastRead;
      const probes = isWithheld || isInert ? [] : inputs.probes;
      return [
        ...inputs.listed.map((input) => ({ value: [[name, input]], calls: 1, isLocal: isLocal(input) })),
        ...probes.map((probe) => ({ ...probe, value: [[name, probe.value]], calls: 1 })),
      ];
    });
  }

  /** A reply with one more call, of a tool that is on offer now or will be once its calls have run. */
  wider(value: unknown, offeredNext: readonly string[]): Item[] {
    const reply = value as Reply;
    const tools = this.#tools.filter(({ isInert }) => !isInert);
    const takesTurns = (name: string): boolean => tools.some((tool) => tool.name === name && tool.takesTurns);
    if (!reply.every(([name]) => tools.some((tool) => tool.name === name))) return [];
    return tools
      .filter(({ name }) => this.#offered.includes(name) || offeredNext.includes(name))
      .flatMap(({ name, inputs }) => inputs.listed.map((input): Reply => [...reply, [name, input]]))
      .map((value) => ({ value, calls: value.length, isLocal: value.every(([name]) => takesTurns(name)) }));
  }

  draw(pick: GeneratorValue, calls: number): Reply {
    const offered = this.#tools.filter(({ name }) => this.#offered.includes(name));
    const width = pick(fc.nat, 4) > 0 ? 1 : 1 + pick(fc.nat, calls - 1);
    return Array.from({ length: width }, () => {
      const tools = offered.length > 0 && pick(fc.nat, 9) > 0 ? offered : this.#tools;
      const { name, inputs } = tools[pick(fc.nat, tools.length - 1)] as Callable;
      return [name, drawn(inputs, pick)];
    });
  }

  *plainer(value: unknown): Iterable<Reply> {
    const reply = value as Reply;
    if (reply.length > 1) for (const index of reply.keys()) yield reply.toSpliced(index, 1);
    for (const [index, [name, input]] of reply.entries()) {
      const tool = this.#tools.find((each) => each.name === name);
      if (tool) for (const each of plainer(tool.inputs, input)) yield reply.with(index, [name, each]);
    }
  }
}
