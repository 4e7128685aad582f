import { type ReactElement, useEffect, useMemo, useRef, useState } from 'react';
import { spelledOut } from '../parts/format.ts';
import { JsonTree } from '../parts/json-tree.tsx';

/** The input that someone is about to approve. A model wrote it, so none of it may be out of sight unannounced. */
export function RequestInput({ input }: { input: unknown }): ReactElement {
  const shown = useMemo(() => revealed(input), [input]);
  const end = useRef<HTMLDivElement>(null);
  const [hasMore, setHasMore] = useState(false);
  useEffect(() => {
    const marker = end.current as HTMLDivElement;
    const observer = new IntersectionObserver((changes) => setHasMore(!changes.at(-1)?.isIntersecting), {
      root: marker.parentElement,
      rootMargin: '2px',
    });
    observer.observe(marker);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      <div className="request-input">
        <JsonTree value={shown} isWhole />
        <div ref={end} />
      </div>
      {hasMore && (
        <button type="button" className="link" onClick={() => end.current?.parentElement?.scrollBy(0, 100)}>
          ↓ There is more input below
        </button>
      )}
    </>
  );
}

function revealed(value: unknown): unknown {
  if (typeof value === 'string') return spelledOut(value);
  if (Array.isArray(value)) return value.map(revealed);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map((field) => field.map(revealed)));
}
