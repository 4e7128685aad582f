import * as z from 'zod';
import { isObject } from '../../src/json/is-object.ts';
import { messageOf } from '../../src/thrown.ts';
import { referenceProblem } from '../chart/saved-graph.ts';
import { MAX_DEPTH } from './redact.ts';
import { traceSchema } from './schema.ts';
import { FORMAT, type Trace, VERSION } from './trace.ts';

const MAX_LENGTH = 256 * 2 ** 20;

/** Reads the text of a saved trace. Throws, saying what is wrong, if it is damaged or from a newer turnchart. */
export function readTrace(text: string): Trace {
  if (text.length > MAX_LENGTH) throw new Error('The trace is over 256 MiB, which is more than an inspector records.');
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (error) {
    throw damaged(`it is not JSON, or is cut short (${messageOf(error).replaceAll(/\p{Cc}+/gu, ' ')})`);
  }
  if (!isObject(json) || json.format !== FORMAT)
    throw new Error('This is not a turnchart trace. Choose "Save trace" in the inspector to get one.');
  if (typeof json.version === 'number' && json.version > VERSION) {
    throw new Error(
      `The trace has format version ${json.version}, and this turnchart reads up to ${VERSION}. Upgrade turnchart.`,
    );
  }
  if (isDeeperThan(json, 2 * MAX_DEPTH)) throw damaged(`it is nested more than ${2 * MAX_DEPTH} levels deep`);
  const [issue] = traceSchema().safeParse(json).error?.issues ?? [];
  if (issue) throw damaged(`at ${z.core.toDotPath(issue.path)}, ${issue.message}`);
  const trace = json as unknown as Trace;
  checkReferences(trace);
  return trace;
}

function checkReferences({ charts, tracks }: Trace): void {
  for (const [index, chart] of charts.entries())
    if (referenceProblem(chart)) throw damaged(`charts[${index}] names a state that it does not have`);
  for (const [track, entries] of tracks.entries()) {
    let actors = 0;
    for (const [index, entry] of entries.entries()) {
      const isLost =
        entry.type === 'actor'
          ? entry.chart >= charts.length || (entry.parent ?? -1) >= actors++
          : entry.type === 'step' && entry.actor >= actors;
      if (isLost) throw damaged(`tracks[${track}][${index}] names an actor or a chart that is missing`);
    }
  }
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value))
    if (isDeeperThan(item, levels - 1)) return true;
  return false;
}

function damaged(why: string): Error {
  return new Error(`The trace is damaged: ${why}. Save it again from the inspector.`);
}
