import type { ChartTransition } from './graph.ts';
import { conditionOf, type Outline } from './outline.ts';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

export interface Word {
  text: string;
  role: 'name' | 'order' | 'event' | 'guard' | 'hint' | 'actor';
}

/** Words that stay on one line. */
export interface Phrase extends Box {
  words: Word[];
  transition?: ChartTransition;
}

/** Phrases, placed from the block's top left corner. */
export interface TextBlock extends Size {
  phrases: Phrase[];
}

export const FONT_SIZE = 12;
export const NAME_SIZE = 14;
const LINE = 17;
const NAME_LINE = 20;
/** No common monospace face is wider, so text is measured with no font at hand, and alike on every machine. */
const ADVANCE = 0.605;
const SPACE = FONT_SIZE * ADVANCE;
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Extended_Pictographic}\uff00-\uff60]/gu;

export function measure(text: string, size = FONT_SIZE): number {
  return Math.ceil([...text.replace(WIDE, '..')].length * size * ADVANCE);
}

function phrase(words: Word[], transition?: ChartTransition): Phrase {
  const isName = words[0]?.role === 'name';
  const width = measure(words.map(({ text }) => text).join(' '), isName ? NAME_SIZE : FONT_SIZE);
  return { x: 0, y: 0, width, height: isName ? NAME_LINE : LINE, words, transition };
}

function word(role: Word['role'], text: string | undefined): Word[] {
  return text ? [{ role, text }] : [];
}

function wordsOf(transition: ChartTransition): Word[] {
  return [
    ...word('order', transition.order?.toString()),
    ...word('event', transition.trigger),
    ...word(transition.guard ? 'guard' : 'hint', conditionOf(transition)),
  ];
}

/** Starts each paragraph on a new line, and wraps it between phrases. */
function flow(paragraphs: Phrase[][], wrapAt: number): TextBlock {
  const block: TextBlock = { width: 0, height: 0, phrases: [] };
  for (const paragraph of paragraphs) {
    let previous: Phrase | undefined;
    for (const each of paragraph) {
      const x = previous ? Math.ceil(previous.x + previous.width + 1.5 * SPACE) : 0;
      previous =
        previous && x + each.width <= wrapAt ? { ...each, x, y: previous.y } : { ...each, x: 0, y: block.height };
      block.phrases.push(previous);
      block.width = Math.max(block.width, previous.x + previous.width);
      block.height = previous.y + previous.height;
    }
  }
  return block;
}

/** The label of an arrow: a row for each transition, unless there is nothing to say. */
export function typesetLabel(transitions: ChartTransition[]): TextBlock | undefined {
  const digits = Math.max(...transitions.map(({ order }) => order?.toString().length ?? 0));
  const rows = transitions.map((transition) => {
    const words = wordsOf(transition).map((w) => (w.role === 'order' ? { ...w, text: w.text.padStart(digits) } : w));
    return phrase(words.length > 0 ? words : word('hint', 'always'), transition);
  });
  if (transitions.every((transition) => wordsOf(transition).length === 0)) return undefined;
  return flow(
    rows.map((row) => [row]),
    0,
  );
}

/** A state's name, its actors, and the transitions that stay inside it. */
export function typesetState({ state, inner }: Outline, wrapAt: number): TextBlock {
  const name = state.history ? `${state.history === 'deep' ? 'H*' : 'H'} ${state.key}` : state.key;
  const actors = (verb: string, names: string[]): Phrase[] =>
    names.map((actor) => phrase([...word('hint', verb), ...word('actor', actor)]));
  const stays = inner.map(({ transition, targets }, index) => {
    const opensEvents = transition.trigger && !inner[index - 1]?.transition.trigger;
    const words = [
      ...word('hint', opensEvents ? 'on' : undefined),
      ...wordsOf(transition),
      ...word('hint', targets.length > 0 ? `→ ${targets.join(', ')}` : undefined),
    ];
    return phrase(words.length > 0 ? words : word('hint', 'always'), transition);
  });
  return flow(
    [
      [phrase([{ role: 'name', text: name }]), ...actors('invokes', state.invokes), ...actors('spawns', state.spawns)],
      stays.filter(({ transition }) => !transition?.trigger),
      stays.filter(({ transition }) => transition?.trigger),
    ],
    wrapAt,
  );
}
