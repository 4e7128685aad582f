import { type Check, checkFields, count, flag, oneOf, text } from '../../fields.ts';
import type { ConversationFilter, ConversationSummary, Store } from '../store.ts';

/** In UTF-16 units, so at most 1,536 bytes of UTF-8: well inside what PostgreSQL can index. */
const MAX_ID_LENGTH = 512;

/** Marks a log that is no conversation, such as input that release 0.1 staged for a Temporal worker. */
export const HIDDEN = '.turnchart/';

const FILTER_FIELDS: Record<keyof ConversationFilter, Check> = {
  status: oneOf(['idle', 'running', 'suspended']),
  prefix: text,
  orphaned: flag,
  order: oneOf(['id', 'recent']),
  limit: count(1),
  after: text,
};

/** A store behind the checks. Its `list` gives nothing if the order is `recent` and `after` names no conversation. */
export interface Driver extends Omit<Store, 'list'> {
  list(filter: ConversationFilter, showsHidden: boolean): Promise<ConversationSummary[] | undefined>;
}

/** A call that is not worth repeating. A plain `TypeError` cannot say so, since `fetch` throws one when the network is down. */
export class ArgumentError extends TypeError {}

/** Refuses text that a database would cut short or alter, which would merge two conversations into one. */
function checkKey(what: string, key: string): void {
  if (typeof key !== 'string') throw new ArgumentError(`A conversation ${what} must be a string, not ${typeof key}.`);
  if (key.length > MAX_ID_LENGTH) {
    throw new ArgumentError(
      `A conversation ${what} can be ${MAX_ID_LENGTH} characters long, and this one is ${key.length}.`,
    );
  }
  if (key.includes('\0') || !key.isWellFormed()) {
    throw new ArgumentError(
      `The conversation ${what} ${JSON.stringify(key)} holds a NUL or a lone surrogate, which databases cannot keep. Remove it.`,
    );
  }
}

function checkId(id: string): void {
  checkKey('id', id);
  if (id === '') throw new ArgumentError('A conversation id cannot be empty.');
}

function checkLength(name: string, length: number): void {
  if (!Number.isSafeInteger(length) || length < 0)
    throw new ArgumentError(`${name} must be a count of records, not ${length}.`);
}

/** Gives every built-in store the same rules for its arguments, so that what works in memory works in a database. */
export function withCheckedArguments(driver: Driver): Store {
  const onId =
    <Rest extends unknown[], Result>(method: (id: string, ...rest: Rest) => Promise<Result>) =>
    async (id: string, ...rest: Rest): Promise<Result> => {
      checkId(id);
      return method(id, ...rest);
    };
  return {
    ...driver,
    load: onId((id, from = 0) => {
      checkLength('from', from);
      return driver.load(id, from);
    }),
    append: onId((id, expectedLength, ...rest) => {
      checkLength('expectedLength', expectedLength);
      return driver.append(id, expectedLength, ...rest);
    }),
    post: onId((id, message) => {
      checkKey('inbox key', message?.key);
      return driver.post(id, message);
    }),
    read: onId(driver.read),
    discard: onId(driver.discard),
    delete: onId(driver.delete),
    async list(filter = {}) {
      checkFields('list', filter, FILTER_FIELDS);
      const { prefix = '', after = '' } = filter;
      checkKey('id prefix', prefix);
      checkKey('id', after);
      const listed = await driver.list(filter, prefix.startsWith(HIDDEN));
      if (listed) return listed;
      throw new RangeError(
        `list: \`after\` is ${JSON.stringify(after)}, which the store lacks. Use an earlier row's id.`,
      );
    },
  };
}
