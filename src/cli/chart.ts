import { type ChartId, charts, toGraph, toMermaid, toSvg } from '../../visualize/index.ts';
import { choose, readArguments } from './arguments.ts';
import { EXIT } from './exit.ts';
import { stdout } from './process.ts';

const FORMATS = {
  svg: toSvg,
  mermaid: toMermaid,
  json: (id: ChartId): string => JSON.stringify(toGraph(id), null, 2),
};

export async function chart(args: string[]): Promise<number> {
  const { values, operand } = readArguments(args, { format: { type: 'string' } });
  const draw = FORMATS[choose('format', values.format ?? 'svg', FORMATS)];
  stdout.write(`${(await draw(choose('chart', operand, charts))).trimEnd()}\n`);
  return EXIT.ok;
}
