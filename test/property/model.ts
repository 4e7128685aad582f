const TEXTS = ['Hello', '', ' ', '\n\n', 'naïve 😀', 'half \ud83d', '{"ok":true}', '{"ok":3}'];
const INPUTS = ['{}', '{"n":1}', '{"n":"one"}', '', '{"n":', '[1]', 'null', '{"s":"\\ud83d"}', '{"__proto__":{"n":1}}'];
const STOPS = [
  'end_turn',
  'stop_sequence',
  'tool_use',
  'pause_turn',
  'max_tokens',
  'refusal',
  'compaction',
  'odd',
  null,
];
const RARE_STOPS = ['model_context_window_exceeded', 'schema_enforcement_failed'];
const BREAKS = [
  { fault: 'cut' },
  { fault: 'disconnect' },
  { fault: 'error' },
  { fault: 'stall' },
  { fault: 'stall', pingMs: 40 },
];
const ERRORS = [
  { status: 529 },
  { status: 500 },
  { status: 429, headers: { 'retry-after': '1' } },
  { status: 429, headers: { 'retry-after': '259200' } },
  { status: 401 },
  { status: 413 },
  { status: 400, message: 'prompt is too long: 300000 tokens > 200000 maximum' },
  { status: 400, message: 'Could not process image' },
  { status: 404, errorCode: 'thread_not_found' },
  { fault: 'connection' },
  { fault: 'empty' },
];

/** A model that writes anything, and a network that fails anywhere. After `steps` requests it only answers. */
export function randomModel(random, toolNames, steps) {
  const { chance, pick, some, below } = random;
  let serial = 0;
  const text = () => ({ text: some(2, () => pick(TEXTS)) });

  function call(caller) {
    const block = { tool: chance(0.05) ? 'missing' : pick(toolNames), input: { prompt: 'Help.' }, caller };
    if (chance(0.25)) block.rawInput = pick(INPUTS);
    if (chance(0.1)) block.id = pick(['twice', 'bad id!', '']);
    return block;
  }

  function reply({ history }) {
    const blocks = history.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const open = blocks.filter((b) => b.type === 'server_tool_use' && !blocks.some((r) => r.tool_use_id === b.id));
    const resultOf = ({ id }) => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] });
    if (open.length > 0 && chance(0.3)) return { content: [call(open[0].id)] };
    const content = open.map(resultOf);
    if (chance(0.3))
      content.push(chance(0.8) ? { thinking: pick(['', 'Hmm.']) } : { type: 'redacted_thinking', data: 'x' });
    content.push(...some(2, text));
    if (chance(0.7)) content.push(...some(4, () => call()));
    if (chance(0.15)) {
      const server = { type: 'server_tool_use', id: `srvtoolu_${serial++}`, name: 'web_search', input: {} };
      content.push(server, ...(chance(0.4) ? [resultOf(server)] : chance(0.5) ? [call(server.id)] : []));
    }
    if (chance(0.05)) content.push(pick([{ thinking: 'Trailing.' }, { type: 'future_block', detail: 1 }]));
    const usage = { input_tokens: below(2000), output_tokens: below(100), cache_read_input_tokens: below(50) };
    if (chance(0.75)) return { content, usage };
    const stop = pick(chance(0.2) ? RARE_STOPS : STOPS);
    // The fake knows a paused turn by its last text, so that text must be one that needs no mending.
    if (stop === 'pause_turn' || stop === 'compaction') content.push('Working.');
    return { content, usage, stop };
  }

  return (request, index) => {
    if (index < steps && chance(0.12)) return pick(ERRORS);
    if (request.compaction) return chance(0.8) ? 'A summary.' : { content: [] };
    if (index >= steps) return '{"ok":true}';
    const step = reply(request);
    if (chance(0.12)) step.content.splice(below(step.content.length + 1), 0, pick(BREAKS));
    if (chance(0.3)) step.content.splice(below(step.content.length + 1), 0, { pause: below(20) });
    return step;
  };
}
