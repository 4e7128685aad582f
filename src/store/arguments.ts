import type { Store } from './store.ts';

/** In UTF-16 units, so at most 1,536 bytes of UTF-8: well inside what PostgreSQL can index. */
const MAX_ID_LENGTH = 512;

/** Marks a log that is no conversation, such as input that waits for a Temporal worker. */
const HIDDEN = '.turnchart/';

/** Refuses text that a database would cut short or alter, which would merge two conversations into one. */
function checkKey(what: string, key: string): void {
  if (typeof key !== 'string') throw new TypeError(`A conversation ${what} must be a string, not ${typeof key}.`);
  if (key.length > MAX_ID_LENGTH) {
    throw new TypeError(
      `A conversation ${what} can be ${MAX_ID_LENGTH} characters long, and this one is ${key.length}.`,
    );
  }
  if (key.includes('\0') || !key.isWellFormed()) {
    throw new TypeError(
      `The conversation ${what} ${JSON.stringify(key)} holds a NUL or a lone surrogate, which databases cannot keep. Remove it.`,
    );
  }
}

/** Gives every built-in store the same rules for its arguments, so that what works in memory works in a database. */
export function withCheckedArguments(driver: Store): Store {
  const checkId = (id: string): void => {
    checkKey('id', id);
    if (id === '') throw new TypeError('A conversation id cannot be empty.');
  };
  return {
    async load(id) {
      checkId(id);
      return driver.load(id);
    },
    async append(id, expectedLength, records, origin) {
      checkId(id);
      if (!Number.isSafeInteger(expectedLength) || expectedLength < 0) {
        throw new TypeError(`expectedLength must be a count of records, not ${expectedLength}.`);
      }
      return driver.append(id, expectedLength, records, origin);
    },
    async list(filter) {
      const prefix = filter?.prefix ?? '';
      checkKey('id prefix', prefix);
      const listed = await driver.list(filter);
      return prefix.startsWith(HIDDEN) ? listed : listed.filter(({ id }) => !id.startsWith(HIDDEN));
    },
    async delete(id) {
      checkId(id);
      return driver.delete(id);
    },
  };
}
