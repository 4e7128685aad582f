import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from 'react';

interface RowsInView {
  scroller: RefObject<HTMLDivElement | null>;
  first: number;
  /** The index after the last row in view. */
  last: number;
  height: number;
  /** To call when the element scrolls. */
  measure(): void;
}

/** Which rows of a scrolling list can be seen, so that only those are rendered. */
export function useRowsInView(rowHeight: number): RowsInView {
  const scroller = useRef<HTMLDivElement>(null);
  const [{ top, height }, setView] = useState({ top: 0, height: 0 });
  const measure = useCallback(() => {
    const { scrollTop: top = 0, clientHeight: height = 0 } = scroller.current ?? {};
    setView((old) => (old.top === top && old.height === height ? old : { top, height }));
  }, []);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(scroller.current as HTMLElement);
    return () => observer.disconnect();
  }, [measure]);
  return { scroller, first: Math.floor(top / rowHeight), last: Math.ceil((top + height) / rowHeight), height, measure };
}
