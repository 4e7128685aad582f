import { isObject } from '../json/is-object.ts';
import { findUnsendable } from '../json/sendable.ts';
import { isStranded } from './briefing.ts';
import {
  type Block,
  blocksOf,
  callerOf,
  isBlankText,
  isServerCall,
  isThinking,
  type Message,
  type ToolResult,
  type ToolUse,
} from './message.ts';

/** A rule of the Messages API that a history breaks. */
interface Violation {
  /** The position of the message at fault. */
  index: number;
  /** What is wrong, worded to follow the message's name: `messages[2] ${problem}`. */
  problem: string;
}

/** The call ids in the messages read so far, and the calls that later messages must answer. */
interface Pending {
  ids: Set<string>;
  unanswered: Map<string, { call: ToolUse; index: number }>;
  openServerCalls: Set<string>;
}

/**
 * The first reason that the API would refuse these messages, judged from them alone. Messages of one role in a row are
 * one turn. The history may be empty or end in an assistant message, since more can be added to it.
 */
export function findViolation(messages: readonly Message[]): Violation | undefined {
  const pending: Pending = { ids: new Set(), unanswered: new Map(), openServerCalls: new Set() };
  for (const [index, message] of messages.entries()) {
    const malformed = findUnsendable(message) ?? shapeProblem(message);
    if (malformed) return { index, problem: malformed };
    if (message.role === 'system' && isStranded(messages, index))
      return { index, problem: 'is a system message, which must stand between a user message and its reply' };
    const blocks = blocksOf(message.content ?? []);
    for (const block of blocks) {
      const problem = message.role === 'assistant' ? enterOutput(block, index, pending) : enterInput(block, pending);
      if (problem) return { index, problem };
    }
    const nextRole = messages[index + 1]?.role;
    if (nextRole === message.role) continue;
    if (blocks.slice(-1).some(isThinking)) return { index, problem: 'ends in a thinking block' };
    if (message.role === 'assistant' && nextRole === 'user') continue;
    for (const [id, call] of pending.unanswered) {
      return { index: call.index, problem: `has the tool_use ${id} with no tool_result in the next user message` };
    }
  }
  return undefined;
}

function shapeProblem(message: Message): string | undefined {
  if (!isObject(message)) return 'is not an object';
  const { role, content } = message;
  if (!['user', 'assistant', 'system'].includes(role)) return `has the unknown role ${JSON.stringify(role)}`;
  if (role === 'system' && message.output_config && !content?.length) return undefined;
  const problem = contentProblem(content);
  if (problem) return problem;
  const blocks = blocksOf(content);
  if (!blocks.length) return 'has empty content';
  return blocks.every(isBlankText) ? 'holds only white space' : undefined;
}

function contentProblem(content: unknown): string | undefined {
  if (typeof content === 'string') return content ? undefined : 'has empty content';
  if (!Array.isArray(content)) return 'has content that is neither a string nor an array';
  for (const block of content) {
    if (!isObject(block) || typeof block.type !== 'string') return 'has a content block with no type';
    if (block.type === 'text' && !(typeof block.text === 'string' && block.text)) return 'has an empty text block';
    if (block.caller && !isObject(block.caller)) return 'has a block whose caller is not an object';
  }
  return undefined;
}

function enterOutput(block: Block, index: number, { ids, unanswered, openServerCalls }: Pending): string | undefined {
  if (block.type === 'tool_result') return 'has a tool_result, which only a user message may hold';
  if ((block.type === 'thinking' && !block.signature) || (block.type === 'redacted_thinking' && !block.data)) {
    return 'has an unsigned thinking block';
  }
  if (block.type === 'tool_use' || isServerCall(block)) {
    const { id, type } = block;
    const caller = callerOf(block);
    if (typeof id !== 'string' || !/^[\w-]+$/.test(id)) return `has the ${type} id "${id}", outside [a-zA-Z0-9_-]+`;
    if (ids.has(id)) return `repeats the ${type} id ${id}`;
    if (!('input' in block && isObject(block.input))) return `has the ${type} ${id}, whose input is not an object`;
    if (caller && !openServerCalls.has(caller)) return `has the ${type} ${id}, whose caller ${caller} is not open`;
    if (block.type === 'tool_use') unanswered.set(id, { call: block, index });
    else openServerCalls.add(id);
  } else if ('tool_use_id' in block) {
    if (!ids.has(block.tool_use_id)) return `has a ${block.type} for ${block.tool_use_id}, which was never called`;
    openServerCalls.delete(block.tool_use_id);
  }
  // A block of a type that we do not know may be a call too.
  if ('id' in block) ids.add(block.id);
  return undefined;
}

function enterInput(block: Block, { unanswered, openServerCalls }: Pending): string | undefined {
  if (block.type === 'tool_result') {
    const call = unanswered.get(block.tool_use_id)?.call;
    unanswered.delete(block.tool_use_id);
    const problem = call ? resultProblem(block, call) : 'answers no open tool_use of the message before';
    return problem && `has a tool_result for ${block.tool_use_id} that ${problem}`;
  }
  if (block.type === 'tool_use' || isServerCall(block) || isThinking(block)) {
    return `has a ${block.type} block, which only an assistant message may hold`;
  }
  for (const id of unanswered.keys())
    return `has a ${block.type} block where the tool_result for ${id} must come first`;
  for (const id of openServerCalls) return `has a ${block.type} block while the server call ${id} is open`;
  return undefined;
}

function resultProblem(result: ToolResult, call: ToolUse): string | undefined {
  const content = result.content || [];
  const problem = contentProblem(content);
  if (problem) return problem;
  if ((result.toolset_name ?? null) !== (call.toolset_name ?? null)) return "does not echo its call's toolset_name";
  if (result.is_error && !content.length) return 'is an empty error';
  if (typeof content === 'string' || content.every((block) => block.type === 'text')) return undefined;
  if (result.is_error) return 'is an error with more than text in it';
  return callerOf(call) && 'answers a programmatic call with more than text';
}
