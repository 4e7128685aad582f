import { anything, type Check, flag, func, name } from '../fields.ts';
import type { Exchange } from '../index.ts';
import { DISCLOSURE_FIELDS, type Disclosure } from './disclosure.ts';

interface Settings<Context> extends Disclosure {
  /** From your login, or checked against it. Whoever can name a conversation here can read it and write to it. */
  conversationId: string;
  /** The host's value, for tools, predicates and hooks. */
  context?: Context;
  /** The input of the workflow's machine, if this request begins it. */
  workflowInput?: unknown;
  /** Lets the user edit or regenerate past a side effect. */
  userRepeats?: boolean;
  /** Gets each Exchange that a request starts or resumes: to log its failure, or to keep a serverless function alive for it. */
  onExchange?: (exchange: Exchange) => unknown;
}

/** What `chatResponse` takes after the body. It needs a `context` if a tool or a hook does. */
export type ChatOptions<Context = unknown> = Settings<Context> &
  (undefined extends Context ? unknown : { context: Context });

export const CHAT_FIELDS: Record<keyof ChatOptions, Check> = {
  conversationId: name,
  context: anything,
  workflowInput: anything,
  userRepeats: flag,
  onExchange: func,
  ...DISCLOSURE_FIELDS,
};
