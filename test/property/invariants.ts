import assert from 'node:assert/strict';

const PAIRS = {
  exchange_start: 'exchange_end',
  turn_start: 'turn_end',
  llm_call_start: 'llm_call_end',
};

/** Exchange, turn and LlmCall events nest, and tool events pair by id, in each Exchange of the run. */
export function checkEvents(events) {
  assert.equal(events.at(-1).type, 'exchange_end');
  assert.equal(events.at(-1).parentToolCallId, undefined);
  for (const exchangeId of new Set(events.map((event) => event.exchangeId))) {
    const stack = [];
    const calls = new Map();
    for (const event of events.filter((each) => each.exchangeId === exchangeId)) {
      const { type, toolCallId } = event;
      if (type in PAIRS) stack.push(PAIRS[type]);
      else if (Object.values(PAIRS).includes(type)) assert.equal(type, stack.pop());
      else if (type.endsWith('_delta') || type.startsWith('server_tool')) assert.equal(stack.at(-1), 'llm_call_end');
      else if (type === 'tool_call') {
        assert(!calls.has(toolCallId), 'a call began twice');
        calls.set(toolCallId, []);
      } else if (toolCallId !== undefined) {
        const seen = calls.get(toolCallId);
        assert(seen, `${type} came outside its call`);
        const asked = seen.some((each) => each.type === 'approval_request');
        if (type === 'tool_start' && (asked || event.name === 'pay'))
          assert(
            seen.some((each) => each.approved),
            'a gated tool ran unapproved',
          );
        if (type === 'tool_start') assert(!seen.some((each) => each.type === type), 'a call started twice');
        seen.push(event);
        if (type === 'tool_end') calls.delete(toolCallId);
      }
    }
    assert.deepEqual([stack, [...calls.keys()]], [[], []]);
  }
}

export function checkResult(result, events, { maxTurns }) {
  assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
  if (maxTurns > 0) assert(result.turns <= maxTurns);
  const ended = events.filter(({ type }) => type === 'llm_call_end');
  assert.deepEqual(result.llmCalls.map((call) => call.llmCallId).sort(), ended.map((call) => call.llmCallId).sort());
  for (const key of Object.keys(result.usage)) {
    assert.equal(
      result.usage[key],
      ended.reduce((total, call) => total + call.usage[key], 0),
    );
  }
  const blocks = result.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const calls = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
  assert.deepEqual(
    blocks.filter(({ type }) => type === 'tool_result').map((block) => block.tool_use_id),
    calls,
  );
  if (!events.some(({ type }) => type === 'compaction' || type === 'history_mended'))
    assert.equal(calls.length, result.toolCalls);
}

/** Steering is delivered once or handed back. A stored, suspended Exchange keeps it for `resume`. */
export async function checkSteering(steering, result, events) {
  for (const { text, isAccepted } of steering) {
    const places =
      events.filter(({ content }) => content === text).length +
      result.undelivered.filter((each) => each === text).length;
    const isKept = result.stopReason === 'suspended' && result.conversationId !== undefined;
    assert(places <= 1);
    if ((await isAccepted) && !isKept) assert.equal(places, 1, `${text} was lost`);
  }
}
