import type { SvgOptions } from '../visualize/index.ts';

const highlight = ['assistantTurn', 'toolTurn', 'isFinalText', 'maxTurnsReached', 'isAborted'];

/** How each picture of the Exchange in docs/images is drawn. */
export const PICTURES: Record<string, SvgOptions> = {
  'exchange.svg': { depth: 2, overview: true, highlight },
  'exchange-full.svg': { highlight },
};
