import { type ReactElement, useState } from 'react';
import { gist } from './format.ts';
import { LongText } from './long-text.tsx';

const PAGE = 30;

interface JsonTreeProps {
  value: unknown;
  /** How many levels begin unfolded, along the last item of each list. */
  levels?: number;
}

/** JSON that renders only what is unfolded, and a long list from its end. */
export function JsonTree({ value, levels = 1 }: JsonTreeProps): ReactElement {
  const [room, setRoom] = useState(PAGE);
  if (!isBranch(value)) return <Leaf value={value} />;
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  const shown = fields.slice(-room);
  return (
    <div className="json">
      {shown.length < fields.length && (
        <button type="button" className="link" onClick={() => setRoom(room * 4)}>
          {fields.length - shown.length} earlier
        </button>
      )}
      {shown.map(([name, item], index) => (
        <Field key={name} name={name} value={item} levels={index === shown.length - 1 ? levels - 1 : 0} />
      ))}
    </div>
  );
}

function Field({ name, value, levels }: Required<JsonTreeProps> & { name: string }): ReactElement {
  const [isOpen, setIsOpen] = useState(levels > 0);
  if (!isBranch(value)) {
    return (
      <div className="json-field">
        <span className="json-name">{name}</span> <Leaf value={value} />
      </div>
    );
  }
  return (
    <details open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <span className="json-name">{name}</span> {!isOpen && <span className="faint">{gist(value)}</span>}
      </summary>
      {isOpen && <JsonTree value={value} levels={levels} />}
    </details>
  );
}

export function Leaf({ value }: { value: unknown }): ReactElement {
  return (
    <span className={`json-${typeof value}`}>
      {typeof value === 'string' && value ? <LongText text={value} /> : gist(value)}
    </span>
  );
}

export function isBranch(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}
