import type { Step } from 'turnchart/testing';
import type { CheckName } from './checks.ts';
import { CODE, TICKET } from './task.ts';

const call = { tool: 'shelf_label', input: { shelf: 7 } };
const answer = `Ticket ${TICKET}: the label is ${CODE}.`;

const bash = (id: string, stdout: string): Step => [
  { type: 'server_tool_use', id, name: 'bash_code_execution', input: {} },
  { type: 'bash_code_execution_tool_result', tool_use_id: id, content: { type: 'bash_code_execution_result', stdout } },
  'Done.',
];

/** What the fake API plays for each check: the real one, behaving well. */
export const REHEARSAL: Record<CheckName, Step[]> = {
  'tool turn': [[call], answer],
  thinking: [[{ thinking: 'Try each remainder in turn.' }, call], answer],
  'abort and follow-up': [[{ text: ['one, two, ', { fault: 'stall' }] }], TICKET],
  caching: ['10', '47'],
  threads: [[call], answer],
  compaction: [[call], `Ticket ${TICKET} asks for a label, which is ${CODE}.`, answer],
  'summary instructions': [[call], `${answer} OVER`, answer],
  'summary, forced tool': [[call], answer, [call]],
  'thread with wrap-up': [[call], answer],
  'strict schemas': [[call], JSON.stringify({ ticket: TICKET, labels: [CODE] })],
  'cache after a wide turn': [Array.from({ length: 12 }, (_, shelf) => ({ ...call, input: { shelf } })), CODE],
  container: [bash('srvtoolu_1', ''), bash('srvtoolu_2', CODE)],
  'mend: signature': [[{ thinking: 'Try each remainder in turn.' }, call], answer, CODE],
  'mend: image': [TICKET],
  'mend: overflow': [TICKET],
  'mend: refusal': [TICKET],
};
