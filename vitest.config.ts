import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const root = fileURLToPath(new URL('.', import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^turnchart$/, replacement: `${root}src/index.ts` },
      { find: /^turnchart\/visualize$/, replacement: `${root}visualize/index.ts` },
      { find: /^turnchart\/(\w+)$/, replacement: `${root}src/$1/index.ts` },
    ],
  },
  test: {
    setupFiles: ['test/support/no-credentials.ts'],
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.{ts,tsx}', 'examples/**/*.test.ts'],
          exclude: ['test/e2e/**'],
          testTimeout: 30_000,
        },
      },
      {
        extends: true,
        test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], testTimeout: 180_000, hookTimeout: 180_000 },
      },
    ],
  },
});
