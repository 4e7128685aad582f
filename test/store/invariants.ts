import { expect } from 'vitest';
import { resultsIn } from '../support/agent.ts';

const mayRepeat = (id) => /^(read|grep|upsert)/.test(id);

export const countOf = (items, item) => items.filter((each) => each === item).length;

/** Each request repeats the one before it byte for byte, whichever process sent it, so the cache keeps hitting. */
export function expectOnePrefix(requests) {
  const text = (value) => JSON.stringify(value, (key, field) => (key === 'cache_control' ? undefined : field));
  for (const group of new Set(requests.map(({ messages }) => text(messages[0])))) {
    requests
      .filter(({ messages }) => text(messages[0]) === group)
      .reduce((before, after) => {
        const kept = after.messages.slice(0, before.messages.length);
        expect(text([after.system, after.tools, kept])).toBe(text([before.system, before.tools, before.messages]));
        return after;
      });
  }
}

/** A side effect ran once if the history has its result, and at most once if it says that nobody knows. */
export function expectHonestResults(messages, effects) {
  for (const id of effects) if (!mayRepeat(id)) expect(countOf(effects, id), `runs of ${id}`).toBe(1);
  for (const { tool_use_id: id, content, is_error } of resultsIn(messages)) {
    if (id === 'helper') expect(content).toBe('Shipped.');
    else if (is_error && !mayRepeat(id)) expect(content).toContain('outcome unknown');
    else expect([content, effects.includes(id)]).toEqual([`${id} done`, true]);
  }
}

/** What a listener was told before a crash still holds after it. */
export function expectNothingLost(messages, events) {
  const decided = new Set();
  for (const { type, toolCallId, outcome, content, parentToolCallId } of events) {
    if (type === 'approval_resolved') decided.add(toolCallId);
    if (type === 'approval_request') expect(decided).not.toContain(toolCallId);
    if (type === 'tool_end' && outcome === 'succeeded' && !parentToolCallId)
      expect(resultsIn(messages)).toContainEqual(expect.objectContaining({ tool_use_id: toolCallId, content }));
  }
}
