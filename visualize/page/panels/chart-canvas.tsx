import { type KeyboardEvent, type ReactElement, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { ChartGraph } from '../../chart/graph.ts';
import type { Box, Size } from '../../chart/typeset.ts';
import { IconButton } from '../parts/icon.tsx';
import { type Camera, fitted, following, zoomed } from './camera.ts';

const ZOOM = 1.25;
const PAN = 60;

interface ChartCanvasProps {
  svg: string;
  graph: ChartGraph;
  active: number[] | undefined;
  taken: number[] | undefined;
}

/** The drawn chart, lit. The camera follows the active state until the reader moves it. */
export function ChartCanvas({ svg, graph, active, taken }: ChartCanvasProps): ReactElement {
  const viewport = useRef<HTMLDivElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const markup = useMemo(() => ({ __html: svg }), [svg]);
  const [room, setRoom] = useState<Size>();
  const [camera, setCamera] = useState<Camera>();
  const [isFollowing, setIsFollowing] = useState(true);

  useLayoutEffect(() => {
    const element = viewport.current as HTMLElement;
    const measure = (): void => setRoom({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const nested = light(sheet.current as HTMLElement, graph, active ?? [], taken ?? []);
    if (room && isFollowing) setCamera((previous) => following(previous, room, sizeOf(sheet.current), nested));
  }, [graph, active, taken, room, isFollowing]);

  function move(change: (camera: Camera, room: Size) => Camera): void {
    setIsFollowing(false);
    setCamera((previous) => previous && room && change(previous, room));
  }
  const pan = (dx: number, dy: number): void => move(({ x, y, scale }) => ({ x: x + dx, y: y + dy, scale }));
  const zoom = (factor: number): void =>
    move((from, { width, height }) => zoomed(from, factor, { x: width / 2, y: height / 2 }));
  const fit = (): void => move((_, size) => fitted(size, sizeOf(sheet.current)));

  // React's own wheel listener is passive, and could not keep the browser from zooming the page.
  useEffect(() => {
    const element = viewport.current as HTMLElement;
    function onWheel(event: WheelEvent): void {
      event.preventDefault();
      const { left, top } = element.getBoundingClientRect();
      const pointer = { x: event.clientX - left, y: event.clientY - top };
      const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100);
      if (event.ctrlKey || event.metaKey) move((from) => zoomed(from, factor, pointer));
      else pan(-event.deltaX, -event.deltaY);
    }
    element.addEventListener('wheel', onWheel, { passive: false });
    return () => element.removeEventListener('wheel', onWheel);
  });

  function onKeyDown(event: KeyboardEvent): void {
    const keys: Record<string, () => void> = {
      '+': () => zoom(ZOOM),
      '=': () => zoom(ZOOM),
      '-': () => zoom(1 / ZOOM),
      '0': fit,
      ArrowUp: () => pan(0, PAN),
      ArrowDown: () => pan(0, -PAN),
      ...(event.shiftKey && { ArrowLeft: () => pan(PAN, 0), ArrowRight: () => pan(-PAN, 0) }),
    };
    if (event.ctrlKey || event.metaKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  return (
    <div className="canvas">
      <div
        ref={viewport}
        className="viewport"
        role="application"
        aria-label="Statechart. Plus and minus zoom, 0 fits, and Shift with the arrow keys pans."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it pans and zooms from the keyboard
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={({ currentTarget, pointerId, movementX, movementY }) =>
          currentTarget.hasPointerCapture(pointerId) && pan(movementX, movementY)
        }
      >
        <div
          ref={sheet}
          className={isFollowing ? 'sheet is-following' : 'sheet'}
          style={camera && { transform: `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})` }}
          // Drawn by our own server, which escapes every name.
          dangerouslySetInnerHTML={markup}
        />
      </div>
      <div className="zoom">
        <IconButton icon="plus" label="Zoom in" onClick={() => zoom(ZOOM)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => zoom(1 / ZOOM)} />
        <IconButton icon="fit" label="Fit the chart" onClick={fit} />
        <IconButton
          icon="follow"
          label="Follow the active state"
          isPressed={isFollowing}
          onClick={() => setIsFollowing(!isFollowing)}
        />
      </div>
    </div>
  );
}

/** Sets the classes that light a chart. Gives the places of its last two active states, which are mostly a state and its child. */
function light(sheet: HTMLElement, graph: ChartGraph, active: number[], taken: number[]): Box[] {
  const ids = active.map((index) => graph.states[index]?.id);
  const keys = taken.map((index) => graph.transitions[index]?.key);
  const lit: SVGGElement[] = [];
  for (const state of sheet.querySelectorAll<SVGGElement>('[data-state]'))
    if (state.classList.toggle('is-active', ids.includes(state.dataset.state))) lit.push(state);
  for (const transition of sheet.querySelectorAll<SVGGElement>('[data-transition]')) {
    const isTaken = transition.dataset.transition?.split(' ').some((key) => keys.includes(key));
    transition.classList.toggle('is-taken', isTaken);
  }
  return lit.slice(-2).map((state) => state.getBBox());
}

function sizeOf(sheet: HTMLElement | null): Size {
  return { width: sheet?.offsetWidth ?? 1, height: sheet?.offsetHeight ?? 1 };
}
