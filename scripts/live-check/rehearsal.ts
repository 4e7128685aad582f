import type { Step } from 'turnchart/testing';
import { SIGN_OFF } from './briefing-checks.ts';
import type { CheckName } from './checks.ts';
import { CODE, TICKET } from './task.ts';

const call = { tool: 'shelf_label', input: { shelf: 7 } };
const answer = `Ticket ${TICKET}: the label is ${CODE}.`;
const guided = `${answer} ${SIGN_OFF}`;
const page = { url: 'https://example.com/tower', title: 'The tower' };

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
  'web search': [
    [
      { serverTool: 'web_search', input: { query: 'Eiffel Tower height' }, result: [page] },
      { text: '330 metres.', citations: [{ type: 'web_search_result_location', ...page, cited_text: '330 m' }] },
    ],
  ],
  'guidance and tools': [[{ thinking: 'Try each remainder in turn.' }, call], guided],
  'guidance on a thread': [[call], guided],
  'guidance after a summary': [[call], answer, guided],
  'guidance, older model': [[call], guided],
  'mend: signature': [[{ thinking: 'Try each remainder in turn.' }, call], answer, CODE],
  'mend: image': [TICKET],
  'mend: overflow': [TICKET],
  'mend: refusal': [TICKET],
};
