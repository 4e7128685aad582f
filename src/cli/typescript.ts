import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const LIBRARY = fileURLToPath(new URL('../../', import.meta.url));

export const isTypeScript = (path: string): boolean => /\.([cm]?ts|tsx)$/.test(path);

/**
 * Lets `import` and `require` load TypeScript, in whichever module system the project uses. Gives false if tsx, an
 * optional peer, is not installed.
 */
export async function enableTypeScript(): Promise<boolean> {
  const { extensions, resolve } = createRequire(import.meta.url);
  try {
    resolve('tsx/package.json');
  } catch {
    return false;
  }
  const [commonJs, modules] = await Promise.all([import('tsx/cjs/api'), import('tsx/esm/api')]);
  const byNode = extensions['.js'];
  commonJs.register();
  modules.register();
  // For a CommonJS project tsx would compile a second copy of turnchart, whose agents an inspector cannot observe.
  const byTsx = extensions['.js'];
  extensions['.js'] = (module, file) => (file.startsWith(LIBRARY) ? byNode : byTsx)(module, file);
  return true;
}
