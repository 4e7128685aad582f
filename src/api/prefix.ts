import { undeclaredIn } from '../history/briefing.ts';
import type { Message } from '../history/message.ts';
import type { Fact } from '../ledger/fact.ts';
import { nameOfTool } from '../tools/definition.ts';
import type { Prefix } from './request.ts';

/** Another agent may have offered or withdrawn tools that this one lacks, and the API refuses a history that names them. */
export function retiredToolFacts(messages: readonly Message[], { tools }: Prefix): Fact[] {
  const names = undeclaredIn(messages, tools.map(nameOfTool));
  return names.length > 0 ? [{ type: 'tools_retired', names }] : [];
}
