import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fakeApi } from '../../src/testing/index.ts';
import { editorAgent } from './editor-agent.ts';
import { scriptOf } from './scripts.ts';

/** Notes what a process did, in a file that outlives a SIGKILL and owes nothing to the store. */
export const note = (path, line) => appendFileSync(path, `\n${JSON.stringify(line)}\n`);

/** The notes of one conversation by kind. A kill can cut a line short, before what it notes has happened. */
export function readNotes(path) {
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
  const notes = lines.flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
  const all = (kind) => notes.filter((each) => kind in each).map((each) => each[kind]);
  return {
    effects: all('effect'),
    requests: all('request'),
    events: all('event'),
    begun: all('begun'),
    finished: all('finished'),
  };
}

/** The editor agent, with its requests and effects noted at `path`. A tool lingers, so that a kill can land in it. */
export function witnessedAgent(path, store, steps, lingerMs, options = {}) {
  const { client } = fakeApi((request) => {
    note(path, { request });
    return scriptOf(steps)(request);
  });
  return editorAgent(
    client,
    store,
    (effect) => {
      note(path, { effect });
      return sleep(lingerMs);
    },
    options,
  );
}
