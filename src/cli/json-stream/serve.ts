import { once } from 'node:events';
import type { Agent } from '../../index.ts';
import { excerpt } from '../../printable.ts';
import { messageOf } from '../../thrown.ts';
import { capabilitiesOf, MAX_BACKLOG } from './capabilities.ts';
import { type ConversationOptions, HostConversation } from './host-conversation.ts';
import { type IncomingLine, incomingLines } from './incoming.ts';
import { errorLine, type OutgoingLine } from './outgoing.ts';

export interface Connection {
  input: AsyncIterable<Uint8Array>;
  send(line: OutgoingLine): void;
  signal: AbortSignal;
}

/** Speaks the protocol until the input has ended and every message is answered, or until the signal fires. */
export async function serve(
  agent: Agent,
  { input, send, signal }: Connection,
  options: ConversationOptions & { version: string; resume?: string; takeOver?: boolean },
): Promise<void> {
  const conversation = new HostConversation(agent, send, options);
  signal.addEventListener('abort', () => conversation.close());
  const capabilities = capabilitiesOf(agent);
  send({ type: 'ready', version: options.version, capabilities });
  if (options.resume !== undefined) conversation.queueResume('resume', options.resume, options.takeOver);

  const listen = async (): Promise<void> => {
    for await (const line of incomingLines(input)) {
      const complain = (problem: string): void =>
        send(errorLine('msg_id' in line ? line.msg_id : null, 'protocol_error', problem));
      try {
        const problem = onLine(line, conversation, send, capabilities);
        if (problem) complain(problem);
      } catch (error) {
        // The library refuses some values that are JSON, such as one that is nested too deeply.
        complain(messageOf(error));
      }
    }
  };
  if (!signal.aborted) await Promise.race([listen(), once(signal, 'abort')]);
  conversation.approvals.close();
  conversation.results.close();
  await conversation.idle();
}

/** Does what a line asks, or says why not. */
function onLine(
  line: IncomingLine,
  conversation: HostConversation,
  send: Connection['send'],
  capabilities: object,
): string | undefined {
  switch (line.type) {
    case 'invalid':
      return line.problem;
    case 'ping':
      send({ type: 'pong' });
      return undefined;
    case 'set_mode':
      send({ type: 'config_changed', capabilities });
      return undefined;
    case 'stop':
      conversation.stop();
      return undefined;
    case 'message':
      if (conversation.backlog >= MAX_BACKLOG)
        return `${MAX_BACKLOG} messages already wait. Send this one after a stream_end.`;
      conversation.queueMessage(line.msg_id, line.content);
      return undefined;
    case 'tool_approve':
      return conversation.approvals.approve(line.call_id, line.scope ?? 'once') ? undefined : notAsked(line.call_id);
    case 'tool_deny':
      return conversation.approvals.deny(line.call_id, line.reason ?? undefined) ? undefined : notAsked(line.call_id);
    case 'provide_result': {
      const { call_id, output, error } = line;
      const wasAsked = conversation.results.provide(call_id, error == null ? { output } : { error });
      return wasAsked ? undefined : `No call "${excerpt(call_id)}" awaits a result.`;
    }
    case 'workflow_event':
      conversation.sendEvent(line.event, line.event_id ?? null);
      return undefined;
  }
}

function notAsked(callId: string): string {
  return `No call "${excerpt(callId)}" awaits approval.`;
}
