interface NodeModules {
  'node:fs/promises': typeof import('node:fs/promises');
  'node:http': typeof import('node:http');
  'node:path': typeof import('node:path');
  'node:timers/promises': typeof import('node:timers/promises');
  'node:url': typeof import('node:url');
  'node:util': typeof import('node:util');
}

/** Imports one of Node's modules where a bundler cannot see it, so that `fakeApi` still bundles for a browser. */
export function nodeModule<Name extends keyof NodeModules>(name: Name): Promise<NodeModules[Name]> {
  return import(/* @vite-ignore */ name);
}
