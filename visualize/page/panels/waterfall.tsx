import {
  type CSSProperties,
  type KeyboardEvent,
  type ReactElement,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { descend, type Span } from '../model/span.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { duration } from '../parts/format.ts';
import { useRowsInView } from '../parts/rows-in-view.ts';
import { type Axis, WaterfallRow } from './waterfall-row.tsx';

const ROW = 24;
/** Shown above a row that is scrolled to, so that its turn can be seen too. */
const ROWS_ABOVE = 2;

interface WaterfallProps {
  timeline: Timeline;
  moment: Moment;
  /** The moment is the latest, and moves by itself. */
  isFollowing: boolean;
  selected: Span | undefined;
  onSelect(span: Span | undefined): void;
}

/** Renders only the rows in view, and fits its time axis to them, so a long Exchange reads like a short one. */
export function Waterfall({ timeline, moment, isFollowing, selected, onSelect }: WaterfallProps): ReactElement {
  const { roots, all } = timeline.spans;
  const { scroller, first, last, height, measure } = useRowsInView(ROW);
  const followed = useRef<Span>(undefined);
  const [folded, setFolded] = useState<ReadonlySet<Span>>(new Set());
  const count = all.length;
  const rows = useMemo(() => (count > 0 ? descend(roots, (span) => !folded.has(span)) : []), [roots, count, folded]);
  const latest = all.findLast(({ start }) => start.index < moment.upTo);

  function reveal(span: Span | undefined): void {
    const [element, top] = [scroller.current, span ? rows.indexOf(span) * ROW : -1];
    if (element && top >= 0)
      element.scrollTop = Math.min(
        top - ROWS_ABOVE * ROW,
        Math.max(element.scrollTop, top + ROW - Math.floor(element.clientHeight / ROW) * ROW),
      );
    measure();
  }

  /** A new row is followed only from the row before it. A reader who has scrolled away from that stays there. */
  function follow(): void {
    const { scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};
    const top = followed.current ? rows.indexOf(followed.current) * ROW : 0;
    followed.current = latest;
    if (!isFollowing || top < scrollTop + clientHeight) reveal(latest);
  }

  // biome-ignore-start lint/correctness/useExhaustiveDependencies: it scrolls when these change, and at no other time
  useLayoutEffect(follow, [latest]);
  useLayoutEffect(() => reveal(selected ?? latest), [height]);
  useLayoutEffect(() => void (isFollowing && reveal(latest)), [isFollowing]);
  useLayoutEffect(() => reveal(selected), [selected]);
  // biome-ignore-end lint/correctness/useExhaustiveDependencies: as above

  function toggle(span: Span): void {
    setFolded(new Set(folded.has(span) ? [...folded].filter((each) => each !== span) : [...folded, span]));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const at = selected ? rows.indexOf(selected) : -1;
    if (event.key === 'ArrowDown') onSelect(rows[Math.min(rows.length - 1, at + 1)]);
    else if (event.key === 'ArrowUp') onSelect(rows[Math.max(0, at - 1)]);
    else if (event.key === 'Enter' && selected) toggle(selected);
    else if (event.key === 'Escape') onSelect(undefined);
    else return;
    event.preventDefault();
  }

  const visible = rows.slice(first, last);
  const axis = axisFor(visible, Math.max(moment.time, timeline.entries.at(-1)?.time ?? 0));
  const origin = roots[0]?.start.time ?? 0;
  const playhead = { '--at': Math.min(1, Math.max(0, (moment.time - axis.from) / axis.length)) } as CSSProperties;
  return (
    <section className="panel waterfall" aria-label="Waterfall">
      <div className="panel-head columns">
        <h2>Waterfall</h2>
        <span className="axis">
          <span>{duration(Math.max(0, axis.from - origin))}</span>
          <span>{duration(Math.max(0, axis.from + axis.length - origin))}</span>
        </span>
        <span>Time</span>
        <abbr title="Time to first token">TTFT</abbr>
        <abbr title="Tokens in, cached ones included, and out">Tokens</abbr>
        <abbr title="Share of the input that was read from the cache">Cache</abbr>
      </div>
      <div
        ref={scroller}
        className="rows"
        role="tree"
        aria-label="Exchanges, turns and calls"
        aria-activedescendant={selected && `span-${selected.id}`}
        tabIndex={0}
        onScroll={measure}
        onKeyDown={onKeyDown}
      >
        <div style={{ ...playhead, height: rows.length * ROW + (height % ROW), paddingTop: first * ROW }}>
          {visible.map((span) => (
            <WaterfallRow
              key={span.id}
              span={span}
              moment={moment}
              axis={axis}
              isSelected={span === selected}
              isFolded={folded.has(span)}
              onSelect={onSelect}
              onToggle={toggle}
            />
          ))}
        </div>
      </div>
    </section>
  );
}

/** A span whose children go on below the view would squeeze the rest, so only its start counts. */
function axisFor(rows: Span[], now: number): Axis {
  const isWhole = ({ children }: Span): boolean =>
    children.length === 0 || !rows.includes(children[0] as Span) || rows.includes(children.at(-1) as Span);
  const from = Math.min(now, ...rows.map(({ start }) => start.time));
  const to = Math.max(from + 1, ...rows.map((span) => (isWhole(span) ? (span.end?.time ?? now) : span.start.time)));
  return { from, length: to - from, now };
}
