import type { InspectorOptions } from '../../visualize/index.ts';
import type { ProvidedResult, WorkflowEvent } from '../index.ts';
import { json, readArguments, wholeNumber } from './arguments.ts';
import { usageError } from './exit.ts';
import { INSPECTOR_FLAGS, inspectorOptions } from './inspector.ts';

const FLAGS = {
  ...INSPECTOR_FLAGS,
  agent: { type: 'string' },
  'max-turns': { type: 'string' },
  store: { type: 'string' },
  conversation: { type: 'string' },
  adopt: { type: 'boolean' },
  resume: { type: 'boolean' },
  'take-over': { type: 'boolean' },
  result: { type: 'string', multiple: true },
  'workflow-input': { type: 'string' },
  event: { type: 'string' },
  'json-stream': { type: 'boolean' },
} as const;

export interface RunOptions {
  module: string;
  prompt: string | undefined;
  maxTurns: number | undefined;
  store: string | undefined;
  conversationId: string | undefined;
  /** `false` keeps that conversation's own system and tools. */
  adopt: boolean | undefined;
  /** The conversation whose unfinished Exchange is to be finished. */
  resume: string | undefined;
  /** Does that without waiting for the lease of the process that ran it. */
  takeOver: boolean | undefined;
  /** For that Exchange's calls that wait. */
  results: ProvidedResult[];
  workflowInput: unknown;
  /** Goes to the conversation's workflow before anything runs. */
  event: WorkflowEvent | undefined;
  isJsonStream: boolean;
  inspector: InspectorOptions | undefined;
}

export function readRunOptions(args: string[]): RunOptions {
  const { values, operand: prompt } = readArguments(args, FLAGS, {
    agent: 'Name the module that exports your agent, as in --agent ./agent.ts.',
  });
  const { store, conversation, adopt, resume, 'take-over': takeOver, 'json-stream': isJsonStream = false } = values;
  const maxTurns = wholeNumber('--max-turns', values['max-turns']);
  const workflowInput = json('--workflow-input', values['workflow-input']);
  const results = (values.result ?? []).map(readResult);
  const event = values.event === undefined ? undefined : readEvent(values.event);
  const adoptFlag = adopt ? '--adopt' : '--no-adopt';
  if (adopt !== undefined && conversation === undefined) throw usageError(`${adoptFlag} needs --conversation <id>.`);
  if (resume && conversation === undefined) throw usageError('--resume needs --conversation <id>.');
  if (takeOver && !resume) throw usageError('--take-over needs --resume.');
  if (isJsonStream && results.length > 0)
    throw usageError('--json-stream takes no --result. Send a "provide_result" line.');
  if (isJsonStream && event) throw usageError('--json-stream takes no --event. Send a "workflow_event" line.');
  if (results.length > 0 && !resume) throw usageError('--result needs --resume.');
  if (event && conversation === undefined) throw usageError('--event needs --conversation <id>.');
  if (workflowInput !== undefined && (resume || event))
    throw usageError("That conversation's workflow has already begun. Leave out --workflow-input.");
  if (prompt !== undefined && isJsonStream) throw usageError('--json-stream takes no prompt. Send a "message" line.');
  if (prompt !== undefined && resume) throw usageError('--resume takes no prompt. To add one, leave out --resume.');
  const needsPrompt = !isJsonStream && !resume && !(event && prompt === undefined);
  if (needsPrompt && !prompt?.trim()) throw usageError('Give a prompt, or "-" to read it from stdin.');
  if (!isJsonStream && resume && maxTurns !== undefined)
    throw usageError('A resumed Exchange keeps the limit that it began with. Leave out --max-turns.');
  if (!isJsonStream && resume && adopt)
    throw usageError('A resumed Exchange keeps the system and tools that it began with. Leave out --adopt.');
  const inspector = inspectorOptions(values);
  return {
    module: values.agent as string,
    prompt,
    maxTurns,
    store,
    conversationId: conversation,
    adopt,
    resume: resume ? conversation : undefined,
    takeOver,
    results,
    workflowInput,
    event,
    isJsonStream,
    inspector,
  };
}

function readResult(value: string): ProvidedResult {
  const [, toolCallId, output] = /^([^=]+)=(.*)$/s.exec(value) ?? [];
  if (toolCallId === undefined) throw usageError(`--result takes <call id>=<JSON>, as in --result 'toolu_1="Blue"'.`);
  return { toolCallId, output: json('The value of --result', output) };
}

/** The agent checks the event itself. */
function readEvent(value: string): WorkflowEvent {
  return value.trimStart().startsWith('{') ? (json('--event', value) as WorkflowEvent) : { type: value };
}
