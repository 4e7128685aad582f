import {
  type KeyboardEvent,
  type ReactElement,
  type ReactNode,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { FONT_SIZE, NAME_SIZE, type Size } from '../../chart/typeset.ts';
import { IconButton } from '../parts/icon.tsx';
import { type Camera, fitted, following, legibleScale, zoomed } from './camera.ts';
import { type Lighting, type Lit, light } from './lighting.ts';

const ZOOM = 1.25;
const PAN = 60;

interface ChartCanvasProps {
  svg: string;
  lighting: Lighting;
  /** The colour of the active state. */
  tone: string;
  onUnfold(id: string): void;
  /** More buttons, beside those that zoom. */
  children: ReactNode;
}

/** The drawn chart, lit. The camera follows the active state, at the reader's zoom, until the reader pans. */
export function ChartCanvas({ svg, lighting, tone, onUnfold, children }: ChartCanvasProps): ReactElement {
  const viewport = useRef<HTMLDivElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const markup = useMemo(() => ({ __html: svg }), [svg]);
  const [room, setRoom] = useState<Size>();
  const [camera, setCamera] = useState<Camera>();
  const [label, setLabel] = useState<Lit['label']>();
  const [isFollowing, setIsFollowing] = useState(true);
  const isZoomed = useRef(false);
  const { isBare } = lighting.folding;

  useLayoutEffect(() => {
    const element = viewport.current as HTMLElement;
    const measure = (): void => setRoom({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);

  // The lists are new at each render, so the effect depends on their text.
  useLayoutEffect(() => {
    const { focus, label } = light(sheet.current as HTMLElement, lighting);
    setLabel(label);
    if (!room || !isFollowing) return;
    const size = sizeOf(sheet.current);
    const usual = legibleScale(isBare ? NAME_SIZE : FONT_SIZE);
    setCamera((from) => following(from, from && isZoomed.current ? from.scale : usual, room, size, focus));
  }, [svg, `${lighting.active} ${lighting.taken}`, room, isFollowing]);

  function rescale(change: (camera: Camera, room: Size) => Camera): void {
    isZoomed.current = true;
    setCamera((previous) => previous && room && change(previous, room));
  }
  const zoom = (factor: number): void =>
    rescale((from, { width, height }) => zoomed(from, factor, { x: width / 2, y: height / 2 }));
  const fit = (): void => rescale((_, size) => fitted(size, sizeOf(sheet.current)));
  function pan(dx: number, dy: number): void {
    setIsFollowing(false);
    setCamera((from) => from && { ...from, x: from.x + dx, y: from.y + dy });
  }

  // React's own wheel listener is passive, and could not keep the browser from zooming the page.
  useEffect(() => {
    const element = viewport.current as HTMLElement;
    function onWheel(event: WheelEvent): void {
      event.preventDefault();
      const { left, top } = element.getBoundingClientRect();
      const pointer = { x: event.clientX - left, y: event.clientY - top };
      const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100);
      if (event.ctrlKey || event.metaKey) rescale((from) => zoomed(from, factor, pointer));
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
        onPointerDown={({ target, currentTarget, pointerId }) => {
          const folded = (target as Element).closest<SVGGElement>('.is-folded')?.dataset.state;
          if (folded) onUnfold(folded);
          else currentTarget.setPointerCapture(pointerId);
        }}
        onPointerMove={({ currentTarget, pointerId, movementX, movementY }) =>
          currentTarget.hasPointerCapture(pointerId) && pan(movementX, movementY)
        }
      >
        <div
          className={`sheet ${tone}${isFollowing ? ' is-following' : ''}`}
          style={camera && { transform: `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})` }}
        >
          {/* Drawn by our own server, which escapes every name. */}
          <div ref={sheet} dangerouslySetInnerHTML={markup} />
          {label && (
            <span
              className="taken-label"
              style={{ left: label.x, top: label.y, width: label.width, height: label.height }}
            >
              {label.text}
            </span>
          )}
        </div>
      </div>
      <div className="zoom">
        {children}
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

function sizeOf(sheet: HTMLElement | null): Size {
  return { width: sheet?.offsetWidth ?? 1, height: sheet?.offsetHeight ?? 1 };
}
