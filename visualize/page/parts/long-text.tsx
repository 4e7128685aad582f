import { type ReactElement, useState } from 'react';
import { plural } from './format.ts';

/** Text, of which the page lays out no more than is asked for. */
export function LongText({ text, limit = 2000 }: { text: string; limit?: number }): ReactElement {
  const [room, setRoom] = useState(limit);
  return (
    <>
      {text.slice(0, room)}
      {text.length > room && (
        <button type="button" className="link" onClick={() => setRoom(room * 20)}>
          … {plural(text.length - room, 'more character')}
        </button>
      )}
    </>
  );
}
