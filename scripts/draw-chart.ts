import { writeFile } from 'node:fs/promises';
import { toSvg } from '../visualize/chart/index.ts';

await writeFile(new URL('../docs/images/exchange.svg', import.meta.url), await toSvg('exchange'));
