import { type ReactElement, useRef, useState } from 'react';
import { messageOf } from '../../../src/thrown.ts';
import type { Connection } from '../model/connection.ts';
import { saveHtml, saveTest, saveTrace } from '../model/exports.ts';
import type { Timeline } from '../model/timeline.ts';
import { Icon } from '../parts/icon.tsx';

interface ExportMenuProps {
  connection: Connection;
  timeline: Timeline;
  exchangeId: string | undefined;
}

export function ExportMenu({ connection, timeline, exchangeId = '' }: ExportMenuProps): ReactElement {
  const menu = useRef<HTMLDivElement>(null);
  const [problem, setProblem] = useState<string>();
  const choices: [string, string, () => void][] = [
    ['Save trace', 'All that is loaded. Reopen it with turnchart inspect', () => saveTrace(connection)],
    ['Export as HTML', 'What is in view, in one file for a bug report', () => saveHtml(connection, timeline)],
    ['Export as test', 'This Exchange, replayed by vitest', () => saveTest(timeline, exchangeId)],
  ];
  function attempt(save: () => void): void {
    try {
      save();
      menu.current?.hidePopover();
    } catch (error) {
      setProblem(messageOf(error));
    }
  }
  return (
    <>
      <button type="button" popoverTarget="exports" onClick={() => setProblem(undefined)}>
        <Icon name="download" />
        Export
      </button>
      <div id="exports" className="menu" popover="auto" ref={menu}>
        {choices.map(([name, hint, save]) => (
          <button type="button" key={name} onClick={() => attempt(save)}>
            {name}
            <span className="faint">{hint}</span>
          </button>
        ))}
        {problem && <p role="alert">{problem}</p>}
      </div>
    </>
  );
}
