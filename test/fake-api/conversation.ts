export const base = { model: 'claude-sonnet-5-6', max_tokens: 1000 };

export const user = (...content) => ({ role: 'user', content: content.map(asBlock) });
export const assistant = (...content) => ({ role: 'assistant', content: content.map(asBlock) });
export const call = (id, fields = {}) => ({ type: 'tool_use', id, name: 'read', input: {}, ...fields });
export const result = (id, fields = {}) => ({ type: 'tool_result', tool_use_id: id, content: 'ok', ...fields });
export const serverCall = (id) => ({ type: 'server_tool_use', id, name: 'code_execution', input: {} });
export const serverResult = (id) => ({ type: 'code_execution_tool_result', tool_use_id: id, content: {} });
export const tool = (name, schema = {}) => ({ name, input_schema: { type: 'object', ...schema } });

const asBlock = (block) => (typeof block === 'string' ? { type: 'text', text: block } : block);

/** Starts a streamed request, with no retry to hide a fault. */
export const stream = ({ client }, params = {}, options = {}) =>
  client.beta.messages.stream({ ...base, messages: [user('Hi')], ...params }, { maxRetries: 0, ...options });

export const send = (api, params = {}, options = {}) => stream(api, params, options).finalMessage();
