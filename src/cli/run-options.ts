import { readArguments, wholeNumber } from './arguments.ts';
import { usageError } from './exit.ts';
import { INSPECTOR_FLAGS, type InspectorOptions, inspectorOptions } from './inspector.ts';

const FLAGS = {
  ...INSPECTOR_FLAGS,
  agent: { type: 'string' },
  'max-turns': { type: 'string' },
  store: { type: 'string' },
  conversation: { type: 'string' },
  adopt: { type: 'boolean' },
  resume: { type: 'boolean' },
  'take-over': { type: 'boolean' },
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
  isJsonStream: boolean;
  inspector: InspectorOptions | undefined;
}

export function readRunOptions(args: string[]): RunOptions {
  const { values, operand: prompt } = readArguments(args, FLAGS, {
    agent: 'Name the module that exports your agent, as in --agent ./agent.ts.',
  });
  const { store, conversation, adopt, resume, 'take-over': takeOver, 'json-stream': isJsonStream = false } = values;
  const maxTurns = wholeNumber('--max-turns', values['max-turns']);
  const adoptFlag = adopt ? '--adopt' : '--no-adopt';
  if (adopt !== undefined && conversation === undefined) throw usageError(`${adoptFlag} needs --conversation <id>.`);
  if (resume && conversation === undefined) throw usageError('--resume needs --conversation <id>.');
  if (takeOver && !resume) throw usageError('--take-over needs --resume.');
  if (prompt !== undefined && isJsonStream) throw usageError('--json-stream takes no prompt. Send a "message" line.');
  if (prompt !== undefined && resume) throw usageError('--resume takes no prompt. To add one, leave out --resume.');
  if (!isJsonStream && !resume && !prompt?.trim()) throw usageError('Give a prompt, or "-" to read it from stdin.');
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
    isJsonStream,
    inspector,
  };
}
