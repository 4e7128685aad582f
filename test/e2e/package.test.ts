import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT, startProgram } from '../cli/child.ts';

const SLOW = 600_000;
const TOTALS = '[turns: 3 | tokens: 1500 in (800 cached) / 320 out]';
const work = mkdtempSync(join(tmpdir(), 'turnchart-package-'));
const clone = join(work, 'clone');
const consumer = join(work, 'consumer');

// What `npm run` adds would point a nested npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
);

const exec = (cwd, program, ...args) =>
  new Promise((resolve) => {
    execFile(program, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? 1) : 0, stdout, output: stdout + stderr }),
    );
  });

async function succeed(...command) {
  const { code, stdout, output } = await exec(...command);
  expect(code, output).toBe(0);
  return stdout;
}

async function install(folder, ...packages) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  await succeed(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages);
}

// The package is what was committed, so this checkout's dist/ is left alone.
await succeed(work, 'git', 'clone', '--quiet', ROOT, clone);
const manifest = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
const tarball = join(clone, `turnchart-${manifest.version}.tgz`);
const entries = Object.keys(manifest.exports)
  .filter((subpath) => !subpath.endsWith('.json'))
  .map((subpath) => `turnchart${subpath.slice(1)}`);
const optionalPeers = Object.keys(manifest.peerDependenciesMeta);

/** The optional peers that an entry may need, by the start of their names. Any other entry needs none. */
const OWN_PEERS = {
  'turnchart/sqlite': 'libsql',
  'turnchart/postgres': 'pg',
  'turnchart/otel': '@opentelemetry/',
  'turnchart/temporal': '@temporalio/',
  'turnchart/mcp': '@modelcontextprotocol/',
  'turnchart/ui': 'ai',
};

function peersOf(entry) {
  const start = OWN_PEERS[entry.split('/', 2).join('/')];
  return start ? optionalPeers.filter((peer) => peer.startsWith(start)) : [];
}

/** Lends the consumer packages of this checkout, for as long as `use` runs. */
async function withPackages(names, use) {
  const lacking = names.filter((name) => !existsSync(join(consumer, 'node_modules', name)));
  const links = lacking.map((name) => join(consumer, 'node_modules', name));
  for (const [index, link] of links.entries()) {
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', lacking[index]), link);
  }
  try {
    return await use();
  } finally {
    for (const link of links) rmSync(link);
  }
}

beforeAll(async () => {
  symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
  await succeed(clone, 'npm', 'pack');
  await install(consumer, tarball);
}, SLOW);

afterAll(() => rmSync(work, { recursive: true, force: true }));

async function expectDemo(folder) {
  const { code, stderr } = await startProgram('npx', ['--no', '--no-update-notifier', 'turnchart', 'demo'], {
    cwd: folder,
  }).ended;
  expect(stderr).toContain(TOTALS);
  expect(code).toBe(0);
}

test('installed from its tarball, the demo runs', () => expectDemo(consumer));

test('installed from a git URL, it builds itself and the demo runs', { timeout: SLOW }, async () => {
  const folder = join(work, 'from-git');
  await install(folder, `git+${pathToFileURL(clone)}`);
  await expectDemo(folder);
});

test('installing it brings no compiler', () => {
  const { packages } = JSON.parse(readFileSync(join(consumer, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages)).toContain('node_modules/turnchart');
  expect(Object.keys(packages).filter((path) => /\/(tsx|typescript|@?esbuild)(\/|$)/.test(path))).toEqual([]);
});

test("installed, it serves the inspector's page", async () => {
  const demo = startProgram(process.execPath, ['node_modules/.bin/turnchart', 'demo', '--inspect'], { cwd: consumer });
  await demo.printed('Press Ctrl-C');
  const page = await fetch(/Inspector: (\S+)/.exec(demo.output.stderr)[1]);
  expect([page.status, await page.text()]).toEqual([200, expect.stringContaining('<script')]);
});

test('publint finds nothing', async () => {
  const output = await succeed(ROOT, join(ROOT, 'node_modules/.bin/publint'), 'run', tarball, '--strict');
  expect(output).toContain('All good');
});

test('the tarball holds only the build, the manifest, licences and the readme', async () => {
  const files = (await succeed(work, 'tar', '-tzf', tarball)).trim().split('\n');
  const isLicence = (file) => /\/LICENSE[^/]*$/.test(file);
  const needed =
    /^package\/(package\.json|README\.md|CHANGELOG\.md|dist\/(src|machines|visualize)\/.+\.(js|d\.ts|html|css))$/;
  expect(files.filter((file) => !(needed.test(file) || isLicence(file)) || /\.test\./.test(file))).toEqual([]);
  expect(files).toEqual(expect.arrayContaining(['package/LICENSE', `package/${manifest.bin.turnchart}`]));
});

test.each(entries)('%s imports with only its own peers, and names one that is missing', async (entry) => {
  const load = () => exec(consumer, process.execPath, '--input-type=module', '-e', `import '${entry}';`);
  const peers = peersOf(entry);
  const bare = await load();
  if (bare.code !== 0) expect(peers, bare.output).toContain(/Cannot find package '([^']+)'/.exec(bare.output)?.[1]);
  expect(await withPackages(peers, load)).toMatchObject({ code: 0, output: '' });
});

describe('a CommonJS project with its own copy', () => {
  const agent = `import { createAgent } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
export default createAgent({ client: fakeApi(['Hello']).client, model: 'm' });`;
  const files = {
    'agent.ts': agent,
    'agent.mts': agent,
    'agent.mjs': agent,
    'agent.cjs': `const { createAgent } = require('turnchart');
module.exports = createAgent({ client: require('turnchart/testing').fakeApi(['Hello']).client, model: 'm' });`,
    'wrapper.mjs': "export { default } from './agent.mts';",
  };
  const run = (file, { command = 'node_modules/.bin/turnchart', flags = [] } = {}) =>
    startProgram(process.execPath, [command, 'run', '--agent', file, ...flags, 'Go'], { cwd: consumer }).ended;
  const answered = { code: 0, stdout: 'Hello\n' };
  const toldToInstall = (what) => ({ code: 1, stderr: expect.stringContaining(`npm install ${what}`) });

  beforeAll(() => {
    for (const [file, source] of Object.entries(files)) writeFileSync(join(consumer, file), source);
  });

  test.each(['agent.mjs', 'agent.cjs'])('runs %s without tsx', async (file) => {
    expect(await run(file)).toMatchObject(answered);
  });

  test.each(['agent.ts', 'agent.mts'])('is told to install tsx for %s', async (file) => {
    expect(await run(file)).toMatchObject(toldToInstall('--save-dev tsx'));
  });

  // A newer Node reads this much TypeScript by itself.
  test.skipIf(process.features.typescript)(
    'is told to install tsx for JavaScript that imports TypeScript',
    async () => {
      expect(await run('wrapper.mjs')).toMatchObject(toldToInstall('--save-dev tsx'));
    },
  );

  test.each(Object.keys(files))('runs %s with tsx', async (file) => {
    expect(await withPackages(['tsx'], () => run(file))).toMatchObject(answered);
  });

  test('is served by that copy even from a command installed elsewhere, and is told to install libsql', async () => {
    // The other command could find libsql, so only the project's own copy would miss it.
    const ended = await run('agent.mjs', {
      command: join(clone, manifest.bin.turnchart),
      flags: ['--store', 'chat.db'],
    });
    expect(ended).toMatchObject(toldToInstall('libsql'));
  });
});

describe('a TypeScript consumer', () => {
  const source = `import Anthropic from '@anthropic-ai/sdk';
import { createAgent, defineTool } from 'turnchart';
import * as z from 'zod';

const read = defineTool({
  name: 'read',
  description: 'Read a file',
  input: z.object({ path: z.string(), lines: z.number().default(10) }),
  run: ({ path, lines }) => path.repeat(lines),
});
const output = z.object({ score: z.number() });
const result = await createAgent({ client: new Anthropic(), model: 'm', tools: [read], output }).run('Go');
if (result.stopReason === 'end_turn') result.output.score.toFixed();
`;

  function compile(text, peers = []) {
    const compilerOptions = {
      strict: true,
      noEmit: true,
      declaration: true,
      skipLibCheck: false,
      module: 'nodenext',
      types: ['node'],
    };
    writeFileSync(join(consumer, 'use.mts'), text);
    writeFileSync(join(consumer, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['use.mts'] }));
    return withPackages(['@types/node', ...peers], () =>
      exec(consumer, join(ROOT, 'node_modules/.bin/tsc'), '--pretty', 'false'),
    );
  }

  test('gets typed tool input and output with no annotation, with every declaration checked', async () => {
    expect(await compile(source)).toMatchObject({ code: 0, output: '' });
  });

  test('can name in its own declarations all that it is given, and must pass the context that a tool needs', async () => {
    const more = `import { setup } from 'xstate';
import type { ToolContext } from 'turnchart';
const whoami = defineTool({ name: 'whoami', description: 'Says who', input: z.object({}), run: (_, { context }: ToolContext<{ user: string }>) => context.user });
export const agent = createAgent({ client: new Anthropic(), model: 'm', tools: [read, whoami], output });
export const finished = await agent.run('Go', { context: { user: 'u' } });
export const exchange = agent.with({ context: { user: 'u' } }).start('Go');
export const host = setup({ actors: { a: agent.machine, b: agent.conversationMachine, c: agent.storedMachine } }).createMachine({});
// @ts-expect-error
agent.run('Go');
`;
    expect(await compile(source + more)).toMatchObject({ code: 0, output: '' });
  });

  test('cannot compile a wrong use', async () => {
    const { output } = await compile(source.replace('path.repeat', 'path.toFixed').replace('.score.', '.rank.'));
    expect(output.match(/^use\.mts.*Property '\w+' does not exist/gm)).toEqual([
      expect.stringContaining('toFixed'),
      expect.stringContaining('rank'),
    ]);
  });

  test('finds no fault in the declarations of any entry', async () => {
    const { output } = await compile(
      entries.map((entry, n) => `export * as e${n} from '${entry}';`).join('\n'),
      optionalPeers,
    );
    // A peer's own declarations are not ours to mend.
    expect(output.split('\n').filter((line) => /^(use\.mts|node_modules\/turnchart\/|error)/.test(line))).toEqual([]);
  });
});
