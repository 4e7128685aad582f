import type { Step } from 'turnchart/testing';
import { type CheckName, CODE, TICKET } from './checks.ts';

const call = { tool: 'shelf_label', input: { shelf: 7 } };
const answer = `Ticket ${TICKET}: the label is ${CODE}.`;

/** What the fake API plays for each check: the real one, behaving well. */
export const REHEARSAL: Record<CheckName, Step[]> = {
  'tool turn': [[call], answer],
  thinking: [[{ thinking: 'Try each remainder in turn.' }, call], answer],
  'abort and follow-up': [[{ text: ['one, two, ', { fault: 'stall' }] }], TICKET],
  caching: [
    { content: '10', usage: { cache_creation_input_tokens: 6000 } },
    { content: '47', usage: { cache_read_input_tokens: 6000 } },
  ],
  threads: [[call], answer],
  compaction: [[call], `Ticket ${TICKET} asks for a label, which is ${CODE}.`, answer],
};
