import { type CSSProperties, type ReactElement, useEffect } from 'react';
import type { Connection } from '../model/connection.ts';
import type { Moment, Timeline } from '../model/timeline.ts';
import { duration } from '../parts/format.ts';
import { Icon, IconButton } from '../parts/icon.tsx';

interface TransportProps {
  connection: Connection;
  timeline: Timeline;
  moment: Moment;
  isFollowing: boolean;
  onSeek(step: number): void;
}

/** Moves through the past on the left, and controls the running agent on the right. */
export function Transport({ connection, timeline, moment, isFollowing, onSeek }: TransportProps): ReactElement {
  const { debug, send } = connection;
  const isLive = connection.controls(timeline);
  const { id: track, steps, spans, isCut } = timeline;
  const { number } = moment.step;
  const last = steps.length - 1;
  const holds = connection.status === 'live' ? debug.holds.filter((hold) => hold.track === track) : [];
  const [hold] = holds;

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const isTyping = (event.target as Element).closest('input:not([type=range]), textarea, dialog');
      if (isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      const stride = event.shiftKey ? 10 : 1;
      const keys: Record<string, () => void> = {
        ArrowLeft: () => onSeek(number - stride),
        ArrowRight: () => onSeek(number + stride),
        Home: () => onSeek(0),
        End: () => onSeek(last),
        ...(hold && { s: () => send({ type: 'step', track }), c: () => send({ type: 'continue', track }) }),
      };
      if (!keys[event.key]) return;
      event.preventDefault();
      keys[event.key]?.();
    }
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  });

  return (
    <footer className="panel transport">
      <div className="buttons">
        <IconButton icon="first" label="First step (Home)" onClick={() => onSeek(0)} />
        <IconButton icon="back" label="Previous step (←)" onClick={() => onSeek(number - 1)} />
        <IconButton icon="forward" label="Next step (→)" onClick={() => onSeek(number + 1)} />
        <IconButton icon="last" label="Latest step (End)" isPressed={isFollowing} onClick={() => onSeek(last)} />
      </div>
      <input
        type="range"
        aria-label="Step"
        min={1}
        max={last + 1}
        value={number + 1}
        style={{ '--at': number / Math.max(1, last) } as CSSProperties}
        onChange={(event) => onSeek(event.target.valueAsNumber - 1)}
      />
      <span className="position">
        <b>{number + 1}</b> / {last + 1}
        <span className="faint">{duration(moment.time - (steps[0]?.time ?? 0))}</span>
      </span>
      {isCut && (
        <span className="badge waiting" role="alert">
          The inspector is full, and recorded no more of this
        </span>
      )}
      {hold && (
        <>
          <span className="badge waiting clip" role="alert">
            Paused before {hold.type === 'tool' ? 'tool' : 'a call to'} {hold.name}
            {holds.length > 1 && ` and ${holds.length - 1} more`}
          </span>
          <button
            type="button"
            title="Run this, and stop before the next (S)"
            onClick={() => send({ type: 'step', track })}
          >
            <Icon name="step" />
            Step
          </button>
          <button
            type="button"
            className="primary"
            title="Run until the next breakpoint (C)"
            onClick={() => send({ type: 'continue', track })}
          >
            <Icon name="play" />
            Continue
          </button>
        </>
      )}
      {isLive && spans.hasOpenExchange && (
        <button type="button" className="danger" onClick={() => send({ type: 'abort', track })}>
          <Icon name="stop" />
          Abort
        </button>
      )}
    </footer>
  );
}
