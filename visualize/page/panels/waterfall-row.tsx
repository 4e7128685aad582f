import type { CSSProperties, ReactElement } from 'react';
import { textOf } from '../../../src/index.ts';
import { valueName } from '../model/refusal.ts';
import { endingOf, inputOf, latestEvent, latestMark, promptOf, type Span, statusOf } from '../model/span.ts';
import type { Moment } from '../model/timeline.ts';
import { toneOf } from '../parts/badge.tsx';
import { argumentOf, cacheHits, duration, tokens } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';

export interface Axis {
  from: number;
  length: number;
  /** Where a span that has not ended reaches to. */
  now: number;
}

interface WaterfallRowProps {
  span: Span;
  moment: Moment;
  axis: Axis;
  isSelected: boolean;
  isFolded: boolean;
  onSelect(span: Span | undefined): void;
  onToggle(span: Span): void;
}

export function WaterfallRow(props: WaterfallRowProps): ReactElement {
  const { span, moment, axis, isSelected, isFolded, onSelect, onToggle } = props;
  const { kind, label, children } = span;
  const status = statusOf(span, moment.upTo);
  const call = latestEvent(span, 'llm_call_end', moment.upTo);
  const usage = (call ?? endingOf(span, moment.upTo)?.event.result)?.usage;
  const depth = depthOf(span);
  const note = noteOn(span, status);
  const percent = (time: number): number => Math.min(100, Math.max(0, (100 * (time - axis.from)) / axis.length));
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the tree handles the keys
    <div
      id={`span-${span.id}`}
      className={`span columns of-${kind} ${toneOf(status)}`}
      role="treeitem"
      tabIndex={-1}
      data-status={status}
      aria-level={depth + 1}
      aria-selected={isSelected}
      aria-expanded={children.length > 0 ? !isFolded : undefined}
      onClick={() => onSelect(isSelected ? undefined : span)}
    >
      <span className="span-name" style={{ '--depth': depth } as CSSProperties}>
        {children.length > 0 ? (
          <button
            type="button"
            className="fold"
            tabIndex={-1}
            aria-label={isFolded ? 'Unfold' : 'Fold'}
            onClick={(event) => {
              event.stopPropagation();
              onToggle(span);
            }}
          >
            <Icon name="forward" />
          </button>
        ) : (
          <span className="fold">{kind !== 'turn' && <Icon name={kind} />}</span>
        )}
        <span className="clip" title={`${label} ${note}`.trim()}>
          {label} <span className="faint">{note}</span>
        </span>
      </span>
      <span className="lane">
        {phasesOf(span, axis.now).map(([phase, from, to]) => (
          <i
            key={phase}
            className={phase}
            style={{ left: `${percent(from)}%`, width: `${percent(to) - percent(from)}%` }}
          />
        ))}
      </span>
      <span>{status !== 'not_yet' && duration(elapsed(span, moment))}</span>
      <span>{call?.timeToFirstTokenMs != null && duration(call.timeToFirstTokenMs)}</span>
      <span>{usage && tokens(usage)}</span>
      <span className={usage?.cacheReadTokens ? 'hit' : undefined}>{usage && cacheHits(usage)}</span>
    </div>
  );
}

/** Once a tool has started, its time leaves out the wait for an approval or a place among `maxConcurrentTools`. */
export function elapsed(span: Span, { upTo, time }: Moment): number {
  const { start, end } = span;
  const began = (latestMark(span, 'tool_start', upTo) ?? start).time;
  return (
    latestEvent(span, 'llm_call_end', upTo)?.durationMs ??
    Math.max(0, (end && end.index < upTo ? end.time : time) - began)
  );
}

function depthOf({ parent }: Span): number {
  return parent ? depthOf(parent) + 1 : 0;
}

function noteOn(span: Span, status: string): string {
  const { kind, agent } = span;
  if (kind === 'tool' || kind === 'serverTool') return argumentOf(inputOf(span));
  if (kind === 'workflow') return `→ ${valueName(latestEvent(span, 'workflow_changed')?.workflow.value)}`;
  if (kind === 'mend') return latestEvent(span, 'history_mended')?.reason ?? '';
  const prompt = promptOf(span);
  if (kind === 'turn') return prompt ? `“${textOf(prompt.content).slice(0, 120)}”` : '';
  if (kind === 'exchange') return [agent ?? [], status === 'not_yet' ? [] : status].flat().join(', ');
  const { purpose = 'reply' } = latestEvent(span, 'llm_call_start') ?? {};
  return latestEvent(span, 'retry')?.error.code ?? (status === 'failed' ? status : purpose === 'reply' ? '' : purpose);
}

function phasesOf(span: Span, now: number): [phase: string, from: number, to: number][] {
  const { kind, start, end } = span;
  const to = end?.time ?? now;
  const call = latestEvent(span, 'llm_call_end');
  if (call) {
    const sent = Math.max(start.time, to - call.durationMs);
    const first = sent + (call.timeToFirstTokenMs ?? call.durationMs);
    return [
      ['queue', start.time, sent],
      ['latency', sent, first],
      ['work', first, to],
    ];
  }
  if (kind !== 'tool') return [[kind === 'backoff' ? 'hold' : 'work', start.time, to]];
  const [asked, decided] = [latestMark(span, 'approval_request'), latestMark(span, 'approval_resolved')];
  const started = latestMark(span, 'tool_start');
  const phases: ReturnType<typeof phasesOf> = [['queue', start.time, started?.time ?? to]];
  if (asked) phases.push(['hold', asked.time, decided?.time ?? to]);
  const awaited = latestMark(span, 'result_request');
  if (awaited) phases.push(['hold await', awaited.time, to]);
  else if (started) phases.push(['work', started.time, to]);
  return phases;
}
