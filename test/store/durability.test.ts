import { memoryStore } from 'turnchart';
import { sqliteStore } from 'turnchart/sqlite';
import { describe } from 'vitest';
import { crashSuite } from './crash-suite.ts';
import { followSuite } from './follow-suite.ts';
import { newSqlitePath } from './scratch.ts';
import { twoWriterSuite } from './two-writer-suite.ts';

describe.each([
  ['memoryStore', memoryStore],
  ['sqliteStore', () => sqliteStore(newSqlitePath())],
])('%s', (_, makeStore) => {
  crashSuite(makeStore);
  twoWriterSuite(makeStore);
  followSuite(makeStore);
});
