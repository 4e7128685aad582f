import { type Located, locateBlocks, type Place } from '../history/edit.ts';
import { blocksOf, isBlankText } from '../history/message.ts';
import { contextSize, wireSize } from '../history/size.ts';
import { isObject } from '../json/is-object.ts';
import { findUnsendable } from '../json/sendable.ts';
import type { Complaint } from '../mend/complaint.ts';
import type { RequestBody } from './request.ts';

/** What the model was to read. */
export type Request = Pick<RequestBody, 'system' | 'tools' | 'messages'>;

/** What in a history an error can be about. */
export type Topic =
  | Complaint['about']
  | 'excess_media'
  | 'summary'
  | 'tool_reference'
  | 'mixed_result'
  | 'citations'
  | 'caller'
  | 'bad_text';

const MAX_REQUEST_BYTES = 32_000_000;
const PATH = /messages\.(\d+)(?:\.content\.(\d+)(?:\.(?:tool_result\.)?content\.(\d+))?)?/;
const FIELD = /\.(citations|cache_control)\b|\.(\w+): Extra inputs/;

/** Finds in a request what its error speaks of. `paths` is the error's `details.paths`. */
export function complaintOf(topic: Topic, words: string, paths: unknown, request: Request): Complaint | undefined {
  if (topic === 'thinking' || topic === 'container' || topic === 'system_role') return { about: topic };
  if (topic === 'too_long' || topic === 'too_large') {
    const room = roomFor(topic, words, request);
    // Then the system prompt, the tools or max_tokens leave no room, and no history would fit.
    return room !== undefined && room <= 0 ? undefined : { about: topic, room };
  }
  if (topic === 'citations' || topic === 'caller') return { about: 'content', places: [], field: topic };
  const blocks = locateBlocks(request.messages);
  const named = (Array.isArray(paths) && paths.length > 0 ? paths : [words]).flatMap((path) => placeIn(path, request));
  const placesOf = (test: (each: Located) => boolean): Place[] => blocks.filter(test).map(({ at }) => at);
  if (topic === 'media' || topic === 'excess_media') {
    const media = suspectMedia(blocks, named, words);
    const isGuess = topic === 'excess_media' || !media.every((at) => named.some((place) => `${place}` === `${at}`));
    if (media.length > 0) return { about: 'media', places: media, isGuess, isExcess: topic === 'excess_media' };
  }
  const found = placesOf(
    ({ at, block }) =>
      (topic === 'summary' && block.type === 'compaction') ||
      (topic === 'tool_reference' && refersToMissingTool(block, request)) ||
      (topic === 'mixed_result' && isMixedReference(at, block, request)) ||
      (topic === 'bad_text' && isBadText(at, block, request)),
  );
  const [, known, extra] = FIELD.exec(words) ?? [];
  const field = known ?? extra;
  // A field that the history does not hold was added to the request, as a cache mark is, so it comes from an option.
  if (field === 'cache_control' && !blocks.some(({ block }) => field in block)) return undefined;
  const places = found.length > 0 ? found : named;
  return places.length > 0 ? { about: 'content', places, field } : undefined;
}

function roomFor(topic: Topic, words: string, { system, tools, messages }: Request): number | undefined {
  const fixed = wireSize([system, tools]);
  if (topic === 'too_large')
    return fixed + wireSize(messages) > MAX_REQUEST_BYTES ? MAX_REQUEST_BYTES - fixed : undefined;
  // "210000 tokens > 200000 maximum", or with max_tokens counted in, "190000 + 32000 > 200000".
  const [, tokens, reply = 0, limit] = /(\d+)(?: \+ (\d+)| tokens)? > (\d+)/.exec(words) ?? [];
  const share = (Number(limit) - Number(reply)) / Number(tokens);
  return share < 1 ? Math.floor((fixed + contextSize(messages)) * share - fixed) : undefined;
}

/** The place that a path names, as deep as the history has it. */
function placeIn(path: unknown, { messages }: Request): Place[] {
  const [, m, b, p] = PATH.exec(String(path).replaceAll(/\[(\d+)\]/g, '.$1'))?.map(Number) ?? [];
  const content = messages[m as number]?.content;
  if (m === undefined || content === undefined) return [];
  const block = typeof content === 'string' ? undefined : content[b as number];
  if (!block) return [[m]];
  const hasPart = block.type === 'tool_result' && Array.isArray(block.content) && block.content[p as number];
  return [hasPart ? [m, b, p] : [m, b]];
}

/** The images and documents that fit all that the error says of them. */
function suspectMedia(blocks: Located[], named: Place[], words: string): Place[] {
  const sourceOf = ({ block }: Located): Record<string, unknown> => Object(Object(block).source ?? block);
  const isWithin = ({ at }: Located): boolean => named.some((place) => `${at},`.startsWith(`${place},`));
  let media = blocks.filter(({ block }) => /^(image|document|container_upload)$/.test(block.type));
  if (named.length > 0) return media.filter(isWithin).map(({ at }) => at);
  const clues: ((each: Located) => boolean)[] = [
    (each) => [sourceOf(each).file_id, sourceOf(each).url].some((id) => typeof id === 'string' && words.includes(id)),
    (each) => /\bURL|download/i.test(words) && sourceOf(each).type === 'url',
    ({ block }) => (block.type === 'image' ? /image/i : /pdf|document/i).test(words),
  ];
  for (const clue of clues) if (media.some(clue)) media = media.filter(clue);
  return media.map(({ at }) => at);
}

function refersToMissingTool(block: Located['block'], { tools = [] }: Request): boolean {
  const { content, tool, tool_changes } = Object(block);
  const changed = tool_changes?.map((change: { tool: unknown }) => change.tool) ?? [];
  return [block, tool, ...changed, ...(content?.tool_references ?? [])].some(
    (each: unknown) =>
      isObject(each) &&
      each.type === 'tool_reference' &&
      !tools.some((declared) => 'name' in declared && declared.name === (each.tool_name ?? each.name)),
  );
}

function isMixedReference([m, b]: Place, block: Located['block'], { messages }: Request): boolean {
  const { content } = Object(messages[m]?.content?.[b as number]);
  return Object(block).type === 'tool_reference' && content?.some((part: { type: string }) => part.type !== block.type);
}

/** The loop writes no such text, but other code may have written to the store. */
function isBadText([m]: Place, block: Located['block'], { messages }: Request): boolean {
  if (isBlankText(block)) return Object(block).text === '' || blocksOf(messages[m]?.content).every(isBlankText);
  const hasParts = block.type === 'tool_result' && Array.isArray(block.content);
  return !hasParts && findUnsendable(block) !== undefined;
}
