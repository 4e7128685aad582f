import { readFileSync } from 'node:fs';
import { memoryStore } from 'turnchart';
import { expect, test } from 'vitest';
import { scripted } from '../support/agent.ts';

// Never regenerate a sample: a new format gets a sample of its own, beside this one.
const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const sample = (version = 1) =>
  read(`../fixtures/conversation-v${version}.jsonl`)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const expected = JSON.parse(read('../fixtures/conversation-v1.expected.json'));

async function open(records, script = []) {
  const store = memoryStore();
  await store.append('c', 0, records);
  return { store, ...scripted(script, { store }) };
}

test('the stored sample opens, message for message', async () => {
  const { agent } = await open(sample());
  const { messages, transcript } = await agent.load('c');
  expect(messages.map((message) => JSON.stringify(message))).toEqual(
    expected.messages.map((message) => JSON.stringify(message)),
  );
  const isServers = ({ type }) => type.startsWith('server_tool');
  expect(transcript.filter((entry) => !isServers(entry))).toMatchObject(expected.transcript);
  expect(transcript.filter(isServers)).toMatchObject([{ name: 'web_search' }]);
});

test('the stored sample can be continued', async () => {
  const { agent } = await open(sample(), ['Welcome back.']);
  const { messages } = await agent.run('Hello again', { conversationId: 'c', adopt: false });
  expect(messages.slice(0, -2)).toEqual(expected.messages);
});

test('the sample of version 2 opens and can be continued', async () => {
  const { agent } = await open(sample(2), ['Welcome back.']);
  const { messages } = await agent.run('Hello again', { conversationId: 'c', adopt: false });
  expect(messages.slice(0, -2)).toEqual(JSON.parse(read('../fixtures/conversation-v2.expected.json')).messages);
});

test('the sample of a governed fork opens', async () => {
  const { agent } = await open(sample('2-governed'));
  const { messages, workflow } = await agent.load('c');
  expect({ messages, workflow }).toEqual(JSON.parse(read('../fixtures/conversation-v2-governed.expected.json')));
});

test('the stored samples, the reader and the manual know the same record types', () => {
  const namesIn = (text, pattern) => new Set(Array.from(text.matchAll(pattern), ([, name]) => name));
  const inSample = new Set(
    [...sample(1), ...sample(2), ...sample('2-governed')].map((record) => (record.entry ?? record).type),
  ).add('sub_agent');
  const source = read('../../src/ledger/fact.ts') + read('../../src/store/log/record.ts');
  expect(inSample).toEqual(namesIn(source, /\btype: '(\w+)'/g));
  expect(inSample).toEqual(
    namesIn(read('../../docs/reference/storage.md').split('## Record format')[1], /^\| `(\w+)` +\|/gm),
  );
});

const at = (type) => sample().findIndex((record) => record.type === type);
const change = (type, fields) => sample().map((record, n) => (n === at(type) ? { ...record, ...fields } : record));
const renumbered = (records) => records.map((record, n) => ({ ...record, n }));

test.each([
  ['is from a newer version', change('nudged', { v: 3 }), 'newer_record'],
  ['has no version', change('nudged', { v: undefined }), 'damaged_record'],
  ['has an unknown type', change('nudged', { type: 'mystery' }), 'damaged_record'],
  ['lacks a field', change('tool_ended', { result: undefined }), 'damaged_record'],
  [
    'has a field of the wrong type',
    change('approval_decided', { decision: { toolCallId: 'a', approved: 'no' } }),
    'damaged_record',
  ],
  ['has an unknown status', change('nudged', { status: 'paused' }), 'damaged_record'],
  ['has a status that contradicts it', change('nudged', { status: 'idle' }), 'damaged_record'],
  ['is damaged inside a sub-agent', change('sub_agent', { entry: { type: 'tool_started' } }), 'damaged_record'],
  ['names a call that was never made', change('tool_started', { index: 9 }), 'damaged_record'],
  ['is missing', sample().toSpliced(at('nudged'), 1), 'damaged_record'],
  ['is doubled', sample().toSpliced(at('nudged'), 0, sample()[at('nudged')]), 'damaged_record'],
  ['was cut out and the rest renumbered', renumbered(sample().toSpliced(at('tool_ended'), 1)), 'damaged_record'],
])('a record that %s is named, never skipped, and nothing runs', async (_, records, code) => {
  const { agent, api, store } = await open(records);
  const error = { code, message: expect.stringMatching(/^Record \d+ of conversation "c"/) };
  await expect(agent.load('c')).rejects.toMatchObject(error);
  await expect(agent.resume('c').result).rejects.toMatchObject(error);
  await expect(agent.run('Hi', { conversationId: 'c' })).rejects.toMatchObject(error);
  expect([api.requests.length, (await store.load('c')).length]).toEqual([0, records.length]);
});
