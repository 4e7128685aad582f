import { anything, type Check, flag, func, name } from '../fields.ts';
import type { Agent, Exchange } from '../index.ts';
import { optionsOf } from '../without-runtime.ts';

/** Tools by name. A tool that `chatResponse` cannot find in the agent, such as a wrapped sub-agent's, is given as an object. */
type ToolList = readonly (string | { readonly name: string })[];

/** What the browser may see beyond the text, the citations and the names of the tools. Each is withheld by default. */
export interface Disclosure {
  /** The model's thinking, as `reasoning` parts. */
  thinking?: boolean;
  /** The inputs and results of every tool, or of the tools named. Otherwise both are `null`. */
  toolPayloads?: boolean | ToolList;
  /** What every tool, or the tools named, gave as `toolResult({ data })`, in `data-tool` parts. */
  toolData?: boolean | ToolList;
  /** What the API or a failed tool said. Otherwise a fixed sentence stands in. */
  errors?: boolean;
  /** The user approves or denies calls of these tools, and so sees their input. */
  userApproves?: ToolList;
  /** The browser gives the results of these tools, and so sees their input and result. */
  userProvides?: ToolList;
}

interface Settings<Context> extends Disclosure {
  /** From your login, or checked against it. Whoever can name a conversation here can read it and write to it. */
  conversationId: string;
  /** The host's value, for tools, predicates and hooks. */
  context?: Context;
  /** The input of the workflow's machine, if this request begins it. */
  workflowInput?: unknown;
  /** Lets the user edit or regenerate past a side effect. */
  userRepeats?: boolean;
  /**
   * Gets each Exchange that a request starts or resumes: to log its failure, or to keep a serverless function alive for it. By
   * default a failure goes to `console.error`.
   */
  onExchange?: (exchange: Exchange) => unknown;
}

/** What `chatResponse` takes after the body. It needs a `context` if a tool or a hook does. */
export type ChatOptions<Context = unknown> = Settings<Context> &
  (undefined extends Context ? unknown : { context: Context });

const nameOf = (tool: ToolList[number]): string => (typeof tool === 'string' ? tool : tool?.name);

const toolList: Check = (value) =>
  Array.isArray(value) && value.every((each) => typeof nameOf(each) === 'string')
    ? undefined
    : 'an array of tool names';
const flagOrToolList: Check = (value) =>
  flag(value) && toolList(value) ? 'true, false or an array of tool names' : undefined;

export const DISCLOSURE_FIELDS: Record<keyof Disclosure, Check> = {
  thinking: flag,
  toolPayloads: flagOrToolList,
  toolData: flagOrToolList,
  errors: flag,
  userApproves: toolList,
  userProvides: toolList,
};

export const CHAT_FIELDS: Record<keyof ChatOptions, Check> = {
  conversationId: name,
  context: anything,
  workflowInput: anything,
  userRepeats: flag,
  onExchange: func,
  ...DISCLOSURE_FIELDS,
};

export function includesTool(tools: boolean | ToolList | undefined, name: string): boolean {
  return typeof tools === 'object' ? tools.some((each) => nameOf(each) === name) : tools === true;
}

/** Throws on a name that is no tool of the agent: a misspelt one would leave its calls waiting, or its data unsent. */
export function checkToolNames(agent: Agent, disclosure: Disclosure): void {
  const known = toolNamesIn(agent);
  for (const option of ['userApproves', 'userProvides', 'toolData', 'toolPayloads'] as const) {
    const unknown = [disclosure[option]].flat().find((each) => typeof each === 'string' && !known.includes(each));
    if (unknown === undefined) continue;
    const quoted = JSON.stringify(unknown);
    throw new TypeError(
      `chatResponse: \`${option}\` names ${quoted}, but the agent's tools are: ${[...new Set(known)].join(', ') || 'none'}. For a tool that is not among them, such as a wrapped sub-agent's, pass { name: ${quoted} }.`,
    );
  }
}

/** Those of sub-agents too, at any depth. */
function toolNamesIn(agentOrTool: object): string[] {
  const tools = optionsOf(agentOrTool)?.tools ?? [];
  return tools.flatMap((tool) => [...('name' in tool ? [tool.name] : []), ...toolNamesIn(tool)]);
}
