import { once } from 'node:events';
import type { Agent } from '../../index.ts';
import { excerpt } from '../../printable.ts';
import { Dialogue, type DialogueOptions } from './dialogue.ts';
import { type IncomingLine, incomingLines, MAX_LINE_BYTES } from './incoming.ts';
import { errorLine, type OutgoingLine } from './outgoing.ts';

const MAX_BACKLOG = 1000;

const CAPABILITIES = {
  tool_approval: true,
  thinking: true,
  turn_events: true,
  max_line_bytes: MAX_LINE_BYTES,
  max_queued_messages: MAX_BACKLOG,
};

/** The way to a host. */
export interface Connection {
  input: AsyncIterable<Uint8Array>;
  send(line: OutgoingLine): void;
  signal: AbortSignal;
}

/** Speaks the protocol until the input has ended and every message is answered, or until the signal fires. */
export async function serve(
  agent: Agent,
  { input, send, signal }: Connection,
  options: DialogueOptions & { version: string; resume?: string; takeOver?: boolean },
): Promise<void> {
  const dialogue = new Dialogue(agent, send, options);
  signal.addEventListener('abort', () => dialogue.close());
  send({ type: 'ready', version: options.version, capabilities: CAPABILITIES });
  if (options.resume !== undefined) dialogue.resume('resume', options.resume, options.takeOver);

  const listen = async (): Promise<void> => {
    for await (const line of incomingLines(input)) {
      const problem = obey(line, dialogue, send);
      if (problem) send(errorLine('msg_id' in line ? line.msg_id : null, 'protocol_error', problem));
    }
  };
  if (!signal.aborted) await Promise.race([listen(), once(signal, 'abort')]);
  dialogue.approvals.close();
  await dialogue.idle();
}

/** Does what a line asks, or says why not. */
function obey(line: IncomingLine, dialogue: Dialogue, send: Connection['send']): string | undefined {
  switch (line.type) {
    case 'invalid':
      return line.problem;
    case 'ping':
      send({ type: 'pong' });
      return undefined;
    case 'stop':
      dialogue.stop();
      return undefined;
    case 'message':
      if (dialogue.backlog >= MAX_BACKLOG)
        return `${MAX_BACKLOG} messages already wait. Send this one after a stream_end.`;
      dialogue.say(line.msg_id, line.content);
      return undefined;
    case 'tool_approve':
      return dialogue.approvals.approve(line.call_id, line.scope ?? 'once') ? undefined : notAsked(line.call_id);
    case 'tool_deny':
      return dialogue.approvals.deny(line.call_id, line.reason ?? undefined) ? undefined : notAsked(line.call_id);
  }
}

function notAsked(callId: string): string {
  return `No call "${excerpt(callId)}" awaits approval.`;
}
