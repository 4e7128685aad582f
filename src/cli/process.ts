import { constants } from 'node:os';
import { printable } from '../printable.ts';
import { messageOf } from '../thrown.ts';
import { CommandError, EXIT } from './exit.ts';

/** An abort waits for the store alone, so only a store that hangs can take this long. */
const GRACE_MS = 20_000;

const stopping = new AbortController();
const writeStdout = process.stdout.write.bind(process.stdout);
let hasLostOutput = false;

/** The real stdout, even after `reserveStdout`. */
export const stdout = { isTTY: process.stdout.isTTY === true, write: (text: string): void => void writeStdout(text) };

/** From now on, what a tool or the agent's module prints goes to stderr. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Runs a command and ends the process, which the agent's module may have left sockets and timers in. */
export async function runProcess(command: () => Promise<number>): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', stopForOutput);
  const code = await command().catch((error: unknown) => {
    complain(explain(error));
    return error instanceof CommandError ? error.exitCode : EXIT.failed;
  });
  await Promise.all([
    new Promise((resolve) => writeStdout('', resolve)),
    new Promise((resolve) => process.stderr.write('', resolve)),
  ]);
  // A stream reports a failed write a tick after that write's callback.
  await new Promise(setImmediate);
  process.exit(hasLostOutput ? EXIT.failed : code);
}

/**
 * Keeps the process alive, and gives a signal that fires when it should end: on Ctrl-C and its kin, a closed output or
 * an uncaught exception. Its reason is the exit code. Call it once.
 */
export function untilStopped(): AbortSignal {
  // A repeated signal forces nothing, since npx passes on the Ctrl-C that the terminal has already sent here.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => stop(exitCodeOf(name)));
  process.on('uncaughtException', (error) => {
    complain(`stopping after an uncaught exception: ${error?.stack ?? messageOf(error)}`);
    stop(EXIT.failed);
  });
  setInterval(() => {}, 2 ** 30);
  return stopping.signal;
}

export function exitCodeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

function stopForOutput(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE') {
    stop(exitCodeOf('SIGPIPE'));
  } else if (!hasLostOutput) {
    hasLostOutput = true;
    complain(`could not write the output: ${error.message}`);
    stop(EXIT.failed);
  }
}

/** What went wrong, with what to install if it is a package that the project lacks. */
export function explain(error: unknown): string {
  const message = messageOf(error);
  const missing = /^Cannot find package '([^']+)'/.exec(message)?.[1];
  return missing ? `this needs the package ${missing}. Run: npm install ${missing}` : message;
}

function complain(message: string): void {
  process.stderr.write(`turnchart: ${printable(message)}\n`);
}

export function stop(exitCode: number): void {
  if (stopping.signal.aborted) return;
  setTimeout(() => process.exit(exitCode), GRACE_MS);
  stopping.abort(exitCode);
}
