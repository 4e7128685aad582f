import { type Check, flag } from '../fields.ts';

/** What the browser may see beyond the text, the citations and the names of the tools. Each is withheld by default. */
export interface Disclosure {
  /** The model's thinking, as `reasoning` parts. */
  thinking?: boolean;
  /** The inputs and results of every tool, or of the tools named. Otherwise both are `null`. */
  toolPayloads?: boolean | readonly string[];
  /** What every tool, or the tools named, gave as `toolResult({ data })`, in `data-tool` parts. */
  toolData?: boolean | readonly string[];
  /** What the API or a failed tool said. Otherwise a fixed sentence stands in. */
  errors?: boolean;
  /** The user approves or denies calls of these tools, and so sees their input. */
  userApproves?: readonly string[];
  /** The browser gives the results of these tools, and so sees their input and result. */
  userProvides?: readonly string[];
}

const names: Check = (value) =>
  Array.isArray(value) && value.every((each) => typeof each === 'string') ? undefined : 'an array of tool names';
const someTools: Check = (value) => (flag(value) && names(value) ? 'true, false or an array of tool names' : undefined);

export const DISCLOSURE_FIELDS: Record<keyof Disclosure, Check> = {
  thinking: flag,
  toolPayloads: someTools,
  toolData: someTools,
  errors: flag,
  userApproves: names,
  userProvides: names,
};

export function covers(tools: boolean | readonly string[] | undefined, name: string): boolean {
  return typeof tools === 'object' ? tools.includes(name) : tools === true;
}
