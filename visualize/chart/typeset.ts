import type { ChartTransition } from './graph.ts';
import { type Arrow, conditionOf, type StateTree } from './state-tree.ts';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

interface Word {
  text: string;
  role: 'name' | 'order' | 'event' | 'guard' | 'hint' | 'actor' | 'aside';
}

/** Words that belong together. */
interface Phrase extends Box {
  lines: Word[][];
  transition?: ChartTransition;
}

/** Phrases, placed from the block's top left corner. */
export interface TextBlock extends Size {
  phrases: Phrase[];
}

export const FONT_SIZE = 12;
export const NAME_SIZE = 14;
const LINE = 18;
const NAME_LINE = 20;
const MAX_PROSE_LINES = 4;
/** No common monospace face is wider, so text is measured with no font at hand, and alike on every machine. */
const ADVANCE = 0.605;
const SPACE = FONT_SIZE * ADVANCE;
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Extended_Pictographic}\uff00-\uff60]/gu;

export function measure(text: string, size = FONT_SIZE): number {
  return Math.ceil([...text.replace(WIDE, '..')].length * size * ADVANCE);
}

function phrase(lines: Word[][], transition?: ChartTransition): Phrase {
  const [size, leading] = lines[0]?.[0]?.role === 'name' ? [NAME_SIZE, NAME_LINE] : [FONT_SIZE, LINE];
  const widths = lines.map((words) => measure(words.map(({ text }) => text).join(' '), size));
  return { x: 0, y: 0, width: Math.max(...widths), height: leading * lines.length, lines, transition };
}

function word(role: Word['role'], text: string | undefined): Word[] {
  return text ? [{ role, text }] : [];
}

/** One line, or two if the event and its guard are too long for one. */
function row(transition: ChartTransition, wrapAt: number, number?: string, targets: string[] = []): Phrase {
  const head = [...word('order', number), ...word('event', transition.trigger)];
  const tail = [
    ...word(transition.guard ? 'guard' : 'hint', conditionOf(transition)),
    ...word('hint', targets.length > 0 ? `→ ${targets.join(', ')}` : undefined),
  ];
  const line = phrase([head.length + tail.length > 0 ? [...head, ...tail] : word('hint', 'always')], transition);
  return line.width > wrapAt && transition.trigger && tail.length > 0
    ? phrase([head, [...word('hint', ' '), ...tail]], transition)
    : line;
}

/** Starts each paragraph on a new line, and wraps it between phrases. */
function flow(paragraphs: Phrase[][], wrapAt: number): TextBlock {
  const block: TextBlock = { width: 0, height: 0, phrases: [] };
  for (const paragraph of paragraphs) {
    let previous: Phrase | undefined;
    for (const each of paragraph) {
      const x = previous ? Math.ceil(previous.x + previous.width + 1.5 * SPACE) : 0;
      const top = previous && x + each.width <= wrapAt ? previous.y + (previous.height - each.height) / 2 : -1;
      previous = top >= (previous?.y ?? 0) ? { ...each, x, y: top } : { ...each, x: 0, y: block.height };
      block.phrases.push(previous);
      block.width = Math.max(block.width, previous.x + previous.width);
      block.height = Math.max(block.height, previous.y + previous.height);
    }
  }
  return block;
}

/** The label of an arrow: a row for each transition, unless there is nothing to say. */
export function typesetLabel({ from, transitions }: Arrow, wrapAt: number): TextBlock | undefined {
  if (!transitions.some(({ order, trigger, guard }) => order || trigger || guard)) return undefined;
  const digits = Math.max(...transitions.map(({ order }) => order?.toString().length ?? 0));
  const rows = transitions.flatMap((transition, index) => {
    const { via, order } = transition;
    const own = [row(transition, wrapAt, from[0]?.isOverview ? undefined : order?.toString().padStart(digits))];
    return via && via !== transitions[index - 1]?.via ? [[phrase([word('aside', `via ${via}`)])], own] : [own];
  });
  return flow(rows, wrapAt);
}

/** Running text, cut short after a few lines. The state's tooltip has all of it. */
function prose(text: string, wrapAt: number): Phrase[] {
  const columns = Math.floor(wrapAt / SPACE);
  const lines =
    text.replace(/\s+/g, ' ').match(new RegExp(`\\S.{0,${columns - 1}}(?= |$)|\\S{${columns}}`, 'gu')) ?? [];
  const shown = lines.length > MAX_PROSE_LINES ? [...lines.slice(0, MAX_PROSE_LINES - 1), '…'] : lines;
  return shown.length > 0 ? [phrase(shown.map((line) => word('hint', line)))] : [];
}

/** A state's name, and in an overview its description. Otherwise its tags and actors. Then what it handles inside. */
export function typesetState({ state, isOverview, children, inner }: StateTree, wrapAt: number): TextBlock {
  const text = state.history ? `${state.history === 'deep' ? 'H*' : 'H'} ${state.key}` : state.key;
  const name = phrase([[{ role: 'name', text }]]);
  const tags = (state.tags ?? []).map((tag) => phrase([word('aside', `#${tag}`)]));
  const actors = (['invokes', 'spawns'] as const).flatMap((verb) =>
    state[verb].map((actor) => phrase([[...word('hint', verb), ...word('actor', actor)]])),
  );
  // Final states tend to stand in a row, which descriptions would make too wide.
  const about = isOverview ? [prose((state.type !== 'final' && state.description) || '', wrapAt)] : [tags, actors];
  const count = state.folded?.length;
  const size = count ? [phrase([word('aside', `${count} ${count === 1 ? 'state' : 'states'} inside`)])] : [];
  const rows = inner.map(({ transition, targets }) => row(transition, wrapAt, transition.order?.toString(), targets));
  const always = rows.filter(({ transition }) => !transition?.trigger).map((each) => [each]);
  const events = rows.filter(({ transition }) => transition?.trigger);
  return flow(
    children.length > 0 ? [[name, ...about.flat(), ...events], ...always] : [[name], ...about, size, ...always, events],
    wrapAt,
  );
}
