import { type ReactElement, useState } from 'react';
import { gist } from './format.ts';
import { LongText } from './long-text.tsx';

const PAGE = 30;

interface JsonTreeProps {
  value: unknown;
  /** How many levels begin unfolded, along the last item of each list. */
  levels?: number;
  /** Everything begins unfolded and uncut. */
  isWhole?: boolean;
}

/** JSON that renders only what is unfolded, and a long list from its end. */
export function JsonTree({ value, levels = 1, isWhole = false }: JsonTreeProps): ReactElement {
  const [room, setRoom] = useState(isWhole ? Number.POSITIVE_INFINITY : PAGE);
  if (!isBranch(value)) return <Leaf value={value} isWhole={isWhole} />;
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
        <Field
          key={name}
          name={name}
          value={item}
          isWhole={isWhole}
          levels={index === shown.length - 1 ? levels - 1 : 0}
        />
      ))}
    </div>
  );
}

function Field({ name, value, levels, isWhole }: Required<JsonTreeProps> & { name: string }): ReactElement {
  const [isOpen, setIsOpen] = useState(isWhole || levels > 0);
  if (!isBranch(value)) {
    return (
      <div className="json-field">
        <span className="json-name">{name}</span> <Leaf value={value} isWhole={isWhole} />
      </div>
    );
  }
  return (
    <details open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <span className="json-name">{name}</span> {!isOpen && <span className="faint">{gist(value)}</span>}
      </summary>
      {isOpen && <JsonTree value={value} levels={levels} isWhole={isWhole} />}
    </details>
  );
}

export function Leaf({ value, isWhole }: Omit<JsonTreeProps, 'levels'>): ReactElement {
  return (
    <span className={`json-${typeof value}`}>
      {typeof value === 'string' && value ? (
        <LongText text={value} limit={isWhole ? value.length : undefined} />
      ) : (
        gist(value)
      )}
    </span>
  );
}

export function isBranch(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}
