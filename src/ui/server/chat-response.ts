import { checkFields } from '../../fields.ts';
import type { Agent } from '../../index.ts';
import { ExchangeError, optionsOf } from '../../without-runtime.ts';
import { CHAT_FIELDS, type ChatOptions, checkToolNames, type Disclosure } from '../options.ts';
import { LoadedChat } from './loaded-chat.ts';
import { BUSY, GONE, Refusal, STALE } from './refusal.ts';
import { readRequest } from './request.ts';

/** What the browser is told when an Exchange fails to open with one of these codes. Any other is the server's own failure. */
const REFUSALS: Record<string, [status: number, message: string]> = {
  conversation_busy: [409, BUSY],
  store_conflict: [409, BUSY],
  duplicate_exchange: [409, GONE],
  unknown_exchange: [409, GONE],
  unknown_tool_call: [409, STALE],
  already_decided: [409, STALE],
  invalid_result: [400, 'The result does not fit what was asked for.'],
  has_side_effects: [403, 'Something has been done since that message, so it cannot be changed. Send a new one.'],
};

/**
 * Answers any request of `useChat`, on any server that shares the agent's store: a message with its files, an edit, a
 * regeneration, an approval or a tool's output. `{ trigger: 'resume' }` reconnects, and `{ trigger: 'stop' }` aborts.
 * The body is not trusted, and what the browser may not do gets a 4xx with a sentence for the user.
 *
 * @example
 * export const POST = async (request: Request) =>
 *   chatResponse(agent, await request.json(), { conversationId, userApproves: ['send_email'] });
 */
export async function chatResponse<Context, Output>(
  agent: Agent<Context, Output>,
  body: unknown,
  options: ChatOptions<NoInfer<Context>>,
): Promise<Response> {
  if (typeof Object(agent).resume !== 'function')
    throw new TypeError('chatResponse: the first argument must be an agent, from createAgent.');
  if (body instanceof Request || body instanceof Promise)
    throw new TypeError('chatResponse: the second argument must be the parsed body, as in `await request.json()`.');
  checkFields('chatResponse', options, CHAT_FIELDS, ['conversationId']);
  checkToolNames(agent as Agent, options);
  const agentOptions = optionsOf(agent);
  if (agentOptions && !agentOptions.store)
    throw new TypeError('chatResponse needs a store. Pass one to createAgent, such as `store: memoryStore()`.');
  try {
    const request = readRequest(body);
    const load = async (): Promise<LoadedChat> =>
      new LoadedChat(agent as Agent, options as ChatOptions, await agent.load(options.conversationId));
    // A conflict may be with a copy of this same request on another server. After loading again, we follow that one.
    return await (await load()).answer(request).catch(async (error: unknown) => {
      if (!(error instanceof ExchangeError) || REFUSALS[error.code]?.[0] !== 409) throw error;
      return (await load()).answer(request);
    });
  } catch (error) {
    return refusalFor(error, options).toResponse();
  }
}

function refusalFor(error: unknown, { errors }: Disclosure): Refusal {
  if (error instanceof Refusal) return error;
  if (!(error instanceof ExchangeError)) throw error;
  const refusal = REFUSALS[error.code];
  if (!refusal) throw error;
  // What a schema says of a result comes from the host's code, and may be anything that it threw.
  return new Refusal(refusal[0], errors && error.code === 'invalid_result' ? error.message : refusal[1]);
}
