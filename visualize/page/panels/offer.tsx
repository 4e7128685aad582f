import type { ReactElement } from 'react';

/** Each tool by name, and whether the model may call it. */
export function Offer({ tools }: { tools: Record<string, boolean> }): ReactElement {
  return (
    <ul className="offer">
      {Object.entries(tools).map(([name, isOffered]) => (
        <li key={name} className={isOffered ? 'badge good' : 'badge plain'}>
          {isOffered ? name : <s title="Not on offer">{name}</s>}
        </li>
      ))}
    </ul>
  );
}
