import { setImmediate } from 'node:timers';

/** How many statements of one kind are under way at once. What comes meanwhile goes together in the next. */
const LANES = 2;
/** A statement that takes longer gives up its lane, so that a dead connection holds up nothing else. */
const STALLED_MS = 2000;
/** A request that would take a batch past this size waits for the next, so a huge one can fail only itself. */
const MAX_CONTENT_LENGTH = 1_000_000;

/** The classes of SQLSTATE for bad data, a constraint, a limit, a locked row and a trigger. Each request is then sent alone. */
const ONE_REQUESTS_FAULT = /^(22|23|54|55|P0)...$/;

/** One caller's part of a statement. `content` is sent apart from `fields`, so that it is not escaped a second time. */
export interface Request {
  fields: object;
  content: string;
}

interface Waiting<Row> extends Request {
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

/**
 * Joins the calls that are made at about the same time. `send` gives rows whose `n` is the index of their request.
 * Under load, or with a distant database, this keeps the number of round trips flat.
 */
export function batched<Row>(
  send: (requests: Request[]) => Promise<(Row & { n: number })[]>,
): (fields: object, content?: string) => Promise<Row[]> {
  const queue: Waiting<Row>[] = [];
  const lanes = new Set<Waiting<Row>[]>();
  let isScheduled = false;

  function schedule(): void {
    if (isScheduled || queue.length === 0 || lanes.size >= LANES) return;
    isScheduled = true;
    setImmediate(flush);
  }

  async function flush(): Promise<void> {
    let length = 0;
    const end = queue.findIndex(({ content }, index) => {
      length += content.length;
      return index > 0 && length > MAX_CONTENT_LENGTH;
    });
    const batch = queue.splice(0, end < 0 ? queue.length : end);
    const release = (): void => {
      lanes.delete(batch);
      schedule();
    };
    const timer = setTimeout(release, STALLED_MS);
    lanes.add(batch);
    isScheduled = false;
    schedule();
    await answer(batch);
    clearTimeout(timer);
    release();
  }

  async function answer(batch: Waiting<Row>[]): Promise<void> {
    try {
      const results = batch.map((): Row[] => []);
      for (const row of await send(batch)) results[row.n]?.push(row);
      for (const [n, { resolve }] of batch.entries()) resolve(results[n] as Row[]);
    } catch (error) {
      const isShared = batch.length === 1 || !ONE_REQUESTS_FAULT.test(String(Object(error).code));
      for (const request of batch) isShared ? request.reject(error) : void answer([request]);
    }
  }

  return (fields, content = '') =>
    new Promise((resolve, reject) => {
      queue.push({ fields, content, resolve, reject });
      schedule();
    });
}
