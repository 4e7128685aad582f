import { type ReactElement, useEffect, useRef, useState } from 'react';
import { textOf } from '../../../src/history/message.ts';
import type { Connection, Status } from '../model/connection.ts';
import { promptOf, statusOf } from '../model/spans.ts';
import type { Timeline } from '../model/timeline.ts';
import { toneOf } from '../parts/badge.tsx';
import { IconButton } from '../parts/icon.tsx';
import { ExportMenu } from './export-menu.tsx';

const STATUS_NAMES: Record<Status, string> = {
  connecting: 'Connecting',
  live: 'Live',
  saved: 'Saved trace',
  closed: 'Disconnected',
};

const BREAKPOINTS = [
  ['llm_call', 'Model call'],
  ['tool', 'Tool'],
] as const;

interface HeaderProps {
  connection: Connection;
  timelines: Timeline[];
  timeline: Timeline | undefined;
  exchangeId: string | undefined;
  onChoose(track: number): void;
}

export function Header({ connection, timelines, timeline, exchangeId, onChoose }: HeaderProps): ReactElement {
  const { status, debug, send, problem } = connection;
  return (
    <header className="header">
      <h1>
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <rect width="24" height="24" rx="6.5" />
          <path d="M17.2 12A5.2 5.2 0 1 1 12 6.8" />
          <circle cx="16" cy="7.8" r="1.9" />
        </svg>
        turnchart
      </h1>
      <span className={`connection ${status}`} role="status">
        {STATUS_NAMES[status]}
      </span>
      <nav className="tracks" aria-label="Exchanges">
        {timelines.map((each) => (
          <TrackTab
            key={each.id}
            timeline={each}
            isHeld={debug.holds.some(({ track }) => track === each.id)}
            isCurrent={each === timeline}
            onChoose={onChoose}
          />
        ))}
      </nav>
      {problem && (
        <span className="badge bad" role="alert">
          {problem}
        </span>
      )}
      {status === 'live' && (
        <fieldset className="breakpoints" aria-label="Breakpoints">
          <span className="faint">Break before</span>
          {BREAKPOINTS.map(([before, name]) => (
            <button
              type="button"
              key={before}
              aria-pressed={debug.breakpoints[before]}
              onClick={() => send({ type: 'breakpoint', before, isSet: !debug.breakpoints[before] })}
            >
              {name}
            </button>
          ))}
        </fieldset>
      )}
      {timeline && (
        <ExportMenu connection={connection} timelines={timelines} timeline={timeline} exchangeId={exchangeId} />
      )}
      <ThemeButton />
    </header>
  );
}

interface TrackTabProps {
  timeline: Timeline;
  isHeld: boolean;
  isCurrent: boolean;
  onChoose(track: number): void;
}

function TrackTab({ timeline: { id, spans, actors }, isHeld, isCurrent, onChoose }: TrackTabProps): ReactElement {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (isCurrent) button.current?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [isCurrent]);
  const last = spans.roots.at(-1);
  const waitsFor = isHeld ? 'paused' : spans.awaitingApproval.size > 0 ? 'awaiting_approval' : undefined;
  const status = waitsFor ?? (last ? statusOf(last, Number.POSITIVE_INFINITY) : 'idle');
  const title = textOf(promptOf(spans.roots[0])?.content ?? '').slice(0, 200) || actors[0]?.name;
  return (
    <button
      type="button"
      ref={button}
      aria-current={isCurrent}
      title={`${title} (${status})`}
      onClick={() => onChoose(id)}
    >
      <span className={`dot ${toneOf(status)}`} />
      <span className="clip">{title}</span>
    </button>
  );
}

/** Without a choice, the page follows the system. */
function ThemeButton(): ReactElement {
  const [theme, setTheme] = useState(sessionStorage.getItem('theme'));
  useEffect(() => {
    if (!theme) return;
    document.documentElement.dataset.theme = theme;
    sessionStorage.setItem('theme', theme);
  }, [theme]);
  const isDark = (): boolean => (theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches);
  return <IconButton icon="theme" label="Switch theme" onClick={() => setTheme(isDark() ? 'light' : 'dark')} />;
}
