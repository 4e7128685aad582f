import { checkFields, text } from '../fields.ts';
import { copyJson } from '../json/sendable.ts';
import type { ProvidedResult } from '../ledger/result.ts';
import { json } from './decision.ts';

/** Checks the form of a result from outside, and copies it. Its `output` is for the tool's schema to judge. */
export function readResult(owner: string, given: ProvidedResult): ProvidedResult {
  checkFields(owner, given, { toolCallId: text, output: json, error: text }, ['toolCallId']);
  if ((given.output === undefined) === (given.error === undefined))
    throw new TypeError(`${owner}: give either \`output\` or \`error\`.`);
  return copyJson(given);
}
