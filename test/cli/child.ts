import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fakeApi } from 'turnchart/testing';
import { expect, onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const BIN = join(ROOT, 'dist/src/cli/main.js');
export const AGENT = join(ROOT, 'test/cli/sample-agent.ts');

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'turnchart-cli-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts a program that inherits no key and no profile, and collects what it prints. */
export function startProgram(program, args, { cwd = scratch(), env = {} } = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  return {
    child,
    output,
    ended: new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output }))),
    printed: (text) => expect.poll(() => output.stdout + output.stderr, { timeout: 60_000 }).toContain(text),
  };
}

export const turnchart = (args, options) => startProgram(process.execPath, [BIN, ...args], options);

/** A folder in which the sample agent talks to a scripted API on loopback. */
export async function project(script, env = {}) {
  const api = fakeApi(script);
  const server = await api.listen();
  onTestFinished(async () => {
    await server.close();
    expect(api.refusals).toEqual([]);
  });
  const options = { cwd: scratch(), env: { TEST_URL: server.url, TEST_KEY: 'dummy', ...env } };
  const log = join(options.cwd, 'effects.log');
  return {
    api,
    options,
    run: (...args) => turnchart(['run', '--agent', AGENT, ...args], options),
    effects: () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []),
  };
}
