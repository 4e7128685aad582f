import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { rootFolder } from './install.ts';

/**
 * All that the built main entry loads statically, minified for a browser, without the packages that `leftOut` names.
 * `lazyModules` are those that only a dynamic import reaches.
 */
export async function bundleMainEntry(
  leftOut: string[],
): Promise<{ gzippedBytes: number; exports: string[]; modules: string[]; lazyModules: string[] }> {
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
  if (!('output' in built)) throw new Error('The main entry did not bundle.');
  const chunks = built.output.filter((file) => file.type === 'chunk');
  const [entry] = built.output;
  // What the entry shares with a lazy chunk may be a chunk of its own.
  const loaded = new Set([entry]);
  for (const { imports } of loaded) for (const chunk of chunks) if (imports.includes(chunk.fileName)) loaded.add(chunk);
  return {
    gzippedBytes: [...loaded].reduce((total, { code }) => total + gzipSync(code).length, 0),
    exports: entry.exports,
    modules: [...loaded].flatMap(({ moduleIds }) => moduleIds),
    lazyModules: chunks.filter((chunk) => !loaded.has(chunk)).flatMap(({ moduleIds }) => moduleIds),
  };
}
