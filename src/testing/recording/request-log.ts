import type { RequestBody } from '../../api/request.ts';
import type { CallLine } from './format.ts';

/** Histories as a tree of their messages' JSON. `call` is the latest request that passed this way. */
interface Branch {
  call: number;
  next: Map<string, Branch>;
}

/** Writes each request against the earlier one that shares most of its history, however agents interleave. */
export class RequestLog {
  readonly #root: Branch = { call: 0, next: new Map() };
  /** The JSON of each field of each request. Entry 0 stands for no request. */
  readonly #fields: Map<string, string>[] = [new Map()];

  add({ messages, ...rest }: RequestBody): Omit<CallLine, 'answer'> {
    const call = this.#fields.length;
    const added: unknown[] = [];
    let branch = this.#root;
    let base = branch.call;
    branch.call = call;
    for (const message of messages) {
      const json = JSON.stringify(message);
      const known = branch.next.get(json);
      if (known) base = known.call;
      else added.push(JSON.parse(json));
      const next = known ?? { call, next: new Map() };
      next.call = call;
      branch.next.set(json, next);
      branch = next;
    }

    const before = this.#fields[base] ?? new Map<string, string>();
    const fields = new Map<string, string>();
    const set: Record<string, unknown> = {};
    for (const [field, value] of Object.entries(rest)) {
      if (value === undefined) continue;
      const json = JSON.stringify(value);
      const old = before.get(field);
      if (json !== old) set[field] = JSON.parse(json);
      // The old string is shared, so that memory holds the tools and the system prompt once.
      fields.set(field, json === old ? old : json);
    }
    this.#fields.push(fields);
    const unset = [...before.keys()].filter((field) => !fields.has(field));
    return { base, set, unset, keep: messages.length - added.length, messages: added };
  }
}
