/** A script that answers by how far the history has come, so that a resumed Exchange gets the same replies. */
export const byTurn = (steps) => (request) => steps[request.history.filter(({ role }) => role === 'assistant').length];

export const call = (tool, id = tool) => ({ tool, id, input: { path: id } });

export const REFERENCE = [
  [{ thinking: 'Look first.' }, 'Let me look.', call('read'), call('grep')],
  [{ thinking: '' }, { type: 'redacted_thinking', data: 'opaque' }, call('edit')],
  'Done.',
];

export const WITH_APPROVAL = [[call('edit'), call('deploy')], [call('upsert')], 'Done.'];

export const WITH_SUB_AGENT = [[call('edit'), { tool: 'helper', id: 'helper', input: { prompt: 'Ship' } }], 'Done.'];

const SUB_AGENT = [[call('edit', 'inner_edit'), call('deploy', 'inner_deploy')], 'Shipped.'];

/** The script of the parent and of its sub-agent, told apart by the first message. */
export const scriptOf = (steps) => (request) =>
  byTurn(request.history[0].content === 'Ship' ? SUB_AGENT : steps)(request);

/** The scenario for conversation number `n` of a long run. */
export const scenarioFor = (n) => [REFERENCE, WITH_APPROVAL, WITH_SUB_AGENT][n % 3];

/** An Exchange with an approval, and a second one after it. */
export const TWO_EXCHANGES = [...WITH_APPROVAL, [call('edit', 'edit_again')], 'Done again.'];
