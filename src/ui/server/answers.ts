import type { Decision, ProvidedResult } from '../../index.ts';
import { asksUser } from '../messages/call-part.ts';
import type { ToolEntry } from '../messages/call-status.ts';
import type { ExchangeTranscript } from '../messages/exchange-transcript.ts';
import { type Disclosure, includesTool } from '../options.ts';
import { refuseLinks } from './files.ts';
import { Refusal, STALE } from './refusal.ts';
import type { Untrusted } from './request.ts';

export interface Answers {
  decisions: Decision[];
  results: ProvidedResult[];
}

/**
 * The decisions and results in the browser's copy of an assistant message. Only the verdict, the reason and the result are
 * read from it: which tool a call is of, and its input, come from the store. An answer that is stored already is left out.
 */
export function answersIn(
  parts: readonly Untrusted[],
  stored: ExchangeTranscript | undefined,
  disclosure: Disclosure,
): Answers {
  const calls = callsIn(stored);
  const answers: Answers = { decisions: [], results: [] };
  let isAnswered = false;
  for (const part of parts) {
    if (part.state === 'approval-responded') {
      const call = calls.get(Object(part.approval).id);
      if (!call) throw new Refusal(409, STALE);
      answers.decisions.push(...decisionOn(call, Object(part.approval), disclosure));
      isAnswered = true;
    } else if (part.state === 'output-available' || part.state === 'output-error') {
      const call = calls.get(part.toolCallId);
      if (call && call.content === undefined) answers.results.push(resultOf(call, part, disclosure));
      isAnswered ||= call !== undefined && includesTool(disclosure.userProvides, call.name);
    }
  }
  if (!isAnswered) throw new Refusal(400, 'The request has no new message, and no answer to a tool call.');
  return answers;
}

/** An Exchange's calls, by their own ids and by those of their parts. */
export function callsIn(stored: ExchangeTranscript | undefined): Map<unknown, ToolEntry> {
  const calls = new Map<unknown, ToolEntry>();
  for (const entry of stored?.entries ?? [])
    if (entry.type === 'tool') calls.set(entry.id, entry).set(entry.toolCallId, entry);
  return calls;
}

function decisionOn(call: ToolEntry, { approved, reason }: Untrusted, { userApproves }: Disclosure): Decision[] {
  if (!includesTool(userApproves, call.name)) throw new Refusal(403, 'That request is not yours to approve or deny.');
  if (typeof approved !== 'boolean') throw new Refusal(400, 'A decision must have `approved` as true or false.');
  const said = !approved && typeof reason === 'string' && { reason };
  if (call.status === 'awaiting_approval') return [{ toolCallId: call.toolCallId, approved, ...said, by: 'user' }];
  if (call.decision?.approved === approved) return [];
  throw new Refusal(409, STALE);
}

function resultOf(call: ToolEntry, { state, output, errorText }: Untrusted, disclosure: Disclosure): ProvidedResult {
  const { toolCallId } = call;
  if (call.status !== 'awaiting_result' || !asksUser(call, disclosure))
    throw new Refusal(403, 'The result of that call is not yours to give.');
  refuseLinks(output);
  if (state === 'output-available' && output !== undefined) return { toolCallId, output };
  if (state === 'output-error' && typeof errorText === 'string') return { toolCallId, error: errorText };
  throw new Refusal(400, 'A result must have an `output`, or an `errorText`.');
}
