import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { rootFolder } from './install.ts';

/**
 * All that the built main entry loads statically, minified for a browser, without the packages that `leftOut` names.
 * `runningBytes` adds what the first Exchange fetches. `lazyModules` are those that only a dynamic import reaches.
 */
export async function bundleMainEntry(leftOut: string[]): Promise<{
  gzippedBytes: number;
  runningBytes: number;
  exports: string[];
  modules: string[];
  lazyModules: string[];
}> {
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
  const withImports = (roots: typeof chunks): Set<(typeof chunks)[number]> => {
    const found = new Set(roots);
    for (const { imports } of found) for (const chunk of chunks) if (imports.includes(chunk.fileName)) found.add(chunk);
    return found;
  };
  const sizeOf = (some: Set<{ code: string }>): number =>
    [...some].reduce((total, { code }) => total + gzipSync(code).length, 0);
  const loaded = withImports([entry]);
  return {
    gzippedBytes: sizeOf(loaded),
    runningBytes: sizeOf(withImports([entry, ...chunks.filter(({ name }) => name === 'deferred')])),
    exports: entry.exports,
    modules: [...loaded].flatMap(({ moduleIds }) => moduleIds),
    lazyModules: chunks.filter((chunk) => !loaded.has(chunk)).flatMap(({ moduleIds }) => moduleIds),
  };
}
