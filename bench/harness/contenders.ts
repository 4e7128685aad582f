import type { Workload } from '../cell/workload.ts';

export interface Contender {
  /** The name of its file in `contenders/`. */
  id: string;
  title: string;
  /** Only a `peer` can be the best peer. An `extra` runs when it is asked for by name. */
  role: 'ours' | 'peer' | 'extra';
  hasThreads?: boolean;
  /** Whether it is set up to hold a call for approval in a live run. */
  holdsCalls?: boolean;
}

export const contenders: Contender[] = [
  { id: 'turnchart', title: 'turnchart', role: 'ours', hasThreads: true, holdsCalls: true },
  { id: 'tool-runner', title: 'toolRunner', role: 'peer', hasThreads: true },
  { id: 'pi', title: 'pi', role: 'peer' },
  { id: 'ai-sdk', title: 'AI SDK', role: 'peer' },
  { id: 'langchain', title: 'LangChain', role: 'peer' },
  { id: 'openai-agents', title: 'OpenAI Agents', role: 'peer' },
  { id: 'tool-runner-eager', title: 'toolRunner, eager', role: 'extra', hasThreads: true },
  { id: 'turnchart-governed', title: 'With a workflow', role: 'extra', hasThreads: true, holdsCalls: true },
  { id: 'bare-loop', title: 'Bare loop', role: 'extra' },
];

export function canRun({ hasThreads = false, holdsCalls = false }: Contender, workload: Workload): boolean {
  return (hasThreads || !workload.thread) && (holdsCalls || !workload.needsApproval);
}
