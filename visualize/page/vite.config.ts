import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { defineConfig, type Plugin } from 'vite';

/** Vite lists the licences of scripts only. */
const fontLicences: Plugin = {
  name: 'font-licences',
  generateBundle() {
    for (const font of ['inter', 'jetbrains-mono']) {
      const source = readFileSync(createRequire(import.meta.url).resolve(`@fontsource-variable/${font}/LICENSE`));
      this.emitFile({ type: 'asset', fileName: `LICENSE-${font}.txt`, source });
    }
  },
};

/** One script and one style sheet with the fonts inside, so that the page can be a single file. */
export default defineConfig({
  define: { 'process.env.NODE_ENV': '"production"' },
  logLevel: 'warn',
  plugins: [fontLicences],
  build: {
    outDir: '../../dist/visualize/page',
    emptyOutDir: false,
    license: { fileName: 'LICENSES.md' },
    lib: { entry: 'main.tsx', formats: ['iife'], name: 'inspector', fileName: () => 'page.js', cssFileName: 'page' },
  },
});
