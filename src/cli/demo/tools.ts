import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { defineTool, type Tool } from '../../index.ts';
import { readLines, SAMPLE_PATHS } from './project.ts';

const path = z.enum(SAMPLE_PATHS);

/** Read, Grep and Edit on a copy of the sample project. `delayMs` slows each down enough to be watched. */
export function fileTools(
  folder: string,
  { delayMs, needsApproval }: { delayMs: number; needsApproval: boolean },
): Tool[] {
  const read = defineTool({
    name: 'Read',
    description: 'Read a file',
    input: z.object({ path }),
    readOnly: true,
    async run(input, { signal }) {
      await sleep(delayMs, undefined, { signal });
      return readFile(join(folder, input.path), { encoding: 'utf8', signal });
    },
  });

  const grep = defineTool({
    name: 'Grep',
    description: 'Find the lines that hold a text, in every file',
    input: z.object({ pattern: z.string().min(1) }),
    readOnly: true,
    async run({ pattern }, { signal }) {
      const matches: string[] = [];
      for (const file of SAMPLE_PATHS) {
        await sleep(delayMs / 2, undefined, { signal });
        for (const [index, line] of (await readLines(folder, file)).entries()) {
          if (line.includes(pattern)) matches.push(`${file}:${index + 1}: ${line.trim()}`);
        }
      }
      return matches.join('\n') || 'No matches.';
    },
  });

  const edit = defineTool({
    name: 'Edit',
    description: 'Replace a text that occurs exactly once in a file',
    input: z.object({ path, old: z.string().min(1), new: z.string() }),
    exclusive: true,
    needsApproval,
    async run(input, { signal }) {
      await sleep(delayMs / 2, undefined, { signal });
      const file = join(folder, input.path);
      const parts = (await readFile(file, 'utf8')).split(input.old);
      if (parts.length !== 2) throw new Error(`The text occurs ${parts.length - 1} times in ${input.path}, not once.`);
      await writeFile(file, parts.join(input.new));
      return `Edited ${input.path}.`;
    },
  });

  return [read, grep, edit];
}
