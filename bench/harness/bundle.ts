import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { rootFolder } from './install.ts';

/** All of the built main entry, minified for a browser, without the packages that `leftOut` names. */
export async function bundleMainEntry(
  leftOut: string[],
): Promise<{ gzippedBytes: number; exports: string[]; modules: string[] }> {
  const built = await build({
    configFile: false,
    logLevel: 'error',
    root: rootFolder,
    // Left to NODE_ENV, a test run would bundle XState's larger development build.
    resolve: { conditions: ['module', 'browser', 'production'] },
    build: {
      write: false,
      rolldownOptions: {
        input: join(rootFolder, 'dist/src/index.js'),
        external: (id) => leftOut.some((name) => id === name || id.startsWith(`${name}/`)),
        preserveEntrySignatures: 'strict',
      },
    },
  });
  if (!('output' in built) || built.output.length > 1) throw new Error('The main entry did not bundle into one file.');
  const [{ code, exports, moduleIds }] = built.output;
  return { gzippedBytes: gzipSync(code).length, exports, modules: moduleIds };
}
