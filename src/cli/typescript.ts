import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { register as registerCommonJs } from 'tsx/cjs/api';
import { register as registerModules } from 'tsx/esm/api';

const LIBRARY = fileURLToPath(new URL('../../', import.meta.url));

/** Lets `import` and `require` load TypeScript, in whichever module system the project uses. */
export function enableTypeScript(): void {
  const { extensions } = createRequire(import.meta.url);
  const byNode = extensions['.js'];
  registerCommonJs();
  registerModules();
  // For a CommonJS project tsx would compile a second copy of turnchart, whose agents an inspector cannot hear.
  const byTsx = extensions['.js'];
  extensions['.js'] = (module, file) => (file.startsWith(LIBRARY) ? byNode : byTsx)(module, file);
}
