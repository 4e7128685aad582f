import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The path of a built file of the inspector, whether this module runs from the build or from its source. */
export function builtFile(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('turnchart/package.json')), 'dist/visualize', path);
}
