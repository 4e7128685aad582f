import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';

const MANIFEST = 'turnchart/package.json';
const require = createRequire(import.meta.url);

interface Manifest {
  version: string;
  bin: { turnchart: string };
}

export function ownManifest(): Manifest {
  return require(MANIFEST);
}

/** The command of the turnchart that a module would import, if that is another copy than this one. */
export function commandBeside(modulePath: string): string | undefined {
  try {
    const theirs = createRequire(resolve(modulePath)).resolve(MANIFEST);
    if (theirs === require.resolve(MANIFEST)) return undefined;
    return resolve(dirname(theirs), (require(theirs) as Manifest).bin.turnchart);
  } catch {
    // The project has no turnchart. If the module needs one, loading it will say so.
    return undefined;
  }
}
