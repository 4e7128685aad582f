import { type Check, checkFields, flag, text } from '../fields.ts';
import { copyJson } from '../json/sendable.ts';
import type { Decision } from '../ledger/result.ts';
import { messageOf } from '../thrown.ts';

export const json: Check = (value) => {
  try {
    return void copyJson(value);
  } catch (error) {
    return `JSON (${messageOf(error)})`;
  }
};

const DECISION_FIELDS = {
  toolCallId: text,
  approved: flag,
  reason: text,
  by: text,
  input: json,
  rawInput: json,
  name: text,
};

/** Checks and copies a decision. It may be written as its request spread, with `approved` added. */
export function readDecision(owner: string, given: Decision): Decision {
  checkFields(owner, given, DECISION_FIELDS, ['toolCallId', 'approved']);
  return copyJson({ ...given, name: undefined });
}
