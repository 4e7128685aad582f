import { writeFile } from 'node:fs/promises';
import { toSvg } from '../visualize/index.ts';
import { PICTURES } from './pictures.ts';

for (const [file, options] of Object.entries(PICTURES))
  await writeFile(new URL(`../docs/images/${file}`, import.meta.url), await toSvg('exchange', options));
