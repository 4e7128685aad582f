import type { ReactElement } from 'react';

const PATHS = {
  first: 'M4 3.5v9M12 3.5 6.5 8l5.5 4.5z',
  last: 'M12 3.5v9M4 3.5 9.5 8 4 12.5z',
  back: 'M10 3.5 5.5 8l4.5 4.5',
  forward: 'M6 3.5 10.5 8 6 12.5',
  play: 'M5 3v10l7.5-5z',
  step: 'M2.5 9a5.5 5.5 0 0 1 10.3-2M13.2 3.5V7.2H9.5M8 12h.01',
  stop: 'M4 4h8v8H4z',
  check: 'm3.5 8.5 3 3 6-7',
  plus: 'M8 3.5v9M3.5 8h9',
  minus: 'M3.5 8h9',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  follow: 'M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3M8 3.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9',
  download: 'M8 2.5v8M4.5 7.5 8 11l3.5-3.5M3 13.5h10',
  theme: 'M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7',
  llmCall: 'M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6',
  tool: 'm3 4.5 3.5 3.5L3 11.5M8.5 12H13',
  backoff: 'M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M8 5v3l2 1.5',
  mend: 'm3 13 .7-3.2L10.5 3 13 5.5l-6.8 6.8zM9 4.5 11.5 7',
  crash: 'M9 2 4 9h4l-1 5 5-7H8z',
  list: 'M2.5 3h11v10h-11zM6.5 3v10',
  compare: 'M2 3h5v10H2zM9 3h5v10H9z',
  close: 'm4 4 8 8M12 4l-8 8',
  again: 'M13.5 8a5.5 5.5 0 1 1-1.8-4M12.5 1.5v3h-3',
  labels: 'M6 3H4v10h2M10 3h2v10h-2',
  serverTool: 'M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M2.5 8h11M8 2.5c-3 3-3 8 0 11 3-3 3-8 0-11',
  workflow: 'M2 3h5v4H2zM9 9h5v4H9zM7 5h4.5v4',
  exchange: 'M3 5.5h10L10.5 3M13 10.5H3L5.5 13',
};

export function Icon({ name }: { name: keyof typeof PATHS }): ReactElement {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: keyof typeof PATHS;
  label: string;
  onClick(): void;
  isPressed?: boolean;
}

export function IconButton({ icon, label, onClick, isPressed }: IconButtonProps): ReactElement {
  return (
    <button type="button" className="quiet" aria-label={label} title={label} aria-pressed={isPressed} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
