import type { Exchange } from '../../agent/exchange.ts';
import { agentBehind } from '../../agent/lookup.ts';
import type { AgentConfig } from '../../runtime/config.ts';
import type { RecordedResults } from './recorded-results.ts';

/** A call that has a recorded result needs no person, whether it asks for approval or for that result. */
export function answerFrom(recorded: RecordedResults, exchange: Exchange, { tools }: AgentConfig): void {
  exchange.on('tool_call', ({ toolCallId: id, name, input }) => recorded.claim({ id, name, input }));
  exchange.on('approval_request', ({ toolCallId, name, parentToolCallId }) => {
    // A sub-agent that the fork was cut inside needs no approval to go on, unless its tool does more than run it.
    const goesOn = recorded.underWay.has(toolCallId) && !parentToolCallId && agentBehind(tools.get(name)?.run);
    if (recorded.claimedBy(toolCallId) || goesOn) exchange.approve(toolCallId, { by: 'the recording' });
  });
  exchange.on('result_request', async (request) => {
    const { output, result } = recorded.claimedBy(request.toolCallId) ?? {};
    if (typeof result?.content !== 'string') return;
    const { content, is_error } = result;
    // The log has the output as the model read it, which is JSON text unless the output was a string.
    await exchange
      .provideResult(request.toolCallId, is_error ? { error: content } : { output: output ?? content })
      .catch(() => exchange.provideResult(request.toolCallId, { output: JSON.parse(content) }))
      .catch(() => {});
  });
}
