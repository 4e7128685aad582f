import { type ReactElement, useEffect, useState } from 'react';
import type { Place } from '../model/choice.ts';
import type { Connection, Status } from '../model/connection.ts';
import { isAt, isWaiting, type Listed } from '../model/listing.ts';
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
  rows: Listed[];
  inView: Place | undefined;
  /** The one to export as a test, which may be a sub-agent. */
  exchangeId: string | undefined;
  showsList: boolean;
  onToggleList(showsList: boolean): void;
}

export function Header({ connection, rows, inView, exchangeId, showsList, onToggleList }: HeaderProps): ReactElement {
  const { status, debug, send, problem, timelines } = connection;
  const timeline = inView && timelines.get(inView.track);
  const others = rows.filter((row) => isWaiting(row) && !isAt(row, inView)).length;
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
      <IconButton
        icon="list"
        label="List of Exchanges"
        isPressed={showsList}
        onClick={() => onToggleList(!showsList)}
      />
      {others > 0 && <span className="badge waiting">{others} more waiting</span>}
      <span className="title clip">{rows.find((row) => isAt(row, inView))?.title.slice(0, 300)}</span>
      {problem && (
        <span className="badge bad clip" role="alert" title={problem}>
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
      {timeline && <ExportMenu connection={connection} timeline={timeline} exchangeId={exchangeId} />}
      <ThemeButton />
    </header>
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
