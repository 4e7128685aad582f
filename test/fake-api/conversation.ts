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

export const found = (isCited = false) => ({
  type: 'search_result',
  source: 'handbook',
  title: 'Returns',
  content: [{ type: 'text', text: 'Within 30 days.' }],
  citations: { enabled: isCited },
});

/** A block that holds a file, given as one character to a byte. */
export const file = (media_type, bytes) => ({
  type: media_type.startsWith('image/') ? 'image' : 'document',
  source: { type: 'base64', media_type, data: btoa(bytes) },
});

/** A number as `length` bytes, the most significant first. */
export const bigEndian = (number, length) =>
  Buffer.from(number.toString(16).padStart(length * 2, '0'), 'hex').toString('latin1');

/** The header of a PNG file, which is all that the fake reads. */
export const png = (width, height, rest = '') =>
  file('image/png', `\x89PNG\r\n\x1a\n\0\0\0\rIHDR${bigEndian(width, 4)}${bigEndian(height, 4)}${rest}`);

export const pdf = (pages) => file('application/pdf', `%PDF-1.4 /Type /Pages${' /Type /Page'.repeat(pages)}`);
