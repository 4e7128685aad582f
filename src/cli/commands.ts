import { choose } from './arguments.ts';
import { CommandError, EXIT, usageError } from './exit.ts';
import { HELP } from './help.ts';
import { ownManifest } from './installation.ts';
import { stdout } from './process.ts';

/** Each is imported when it is asked for, so that none pays for another's dependencies. */
const COMMANDS = {
  demo: async (args: string[]) => (await import('./demo/command.ts')).demo(args),
  run: async (args: string[]) => (await import('./run.ts')).run(args),
  chart: async (args: string[]) => (await import('./chart.ts')).chart(args),
  inspect: async (args: string[]) => (await import('./inspect.ts')).inspect(args),
};

/** Runs the command that the arguments name, and gives its exit code. */
export async function dispatch([first, ...rest]: string[]): Promise<number> {
  if (first === '--version' || first === '-v') return print(`${ownManifest().version}\n`);
  if (first === 'help' && rest[0] !== undefined) return print(HELP[choose('command', rest[0], COMMANDS)]);
  if (first === undefined || first === 'help' || isHelp(first)) return print(HELP.main);
  const name = choose('command', first, COMMANDS);
  if (rest.slice(0, rest.includes('--') ? rest.indexOf('--') : undefined).some(isHelp)) return print(HELP[name]);
  return COMMANDS[name](rest).catch((error: unknown) => {
    const isUsage = error instanceof CommandError && error.exitCode === EXIT.usage;
    throw isUsage ? usageError(`${error.message}\nSee: turnchart ${name} --help`) : error;
  });
}

function isHelp(argument: string): boolean {
  return argument === '--help' || argument === '-h';
}

function print(text: string): number {
  stdout.write(text);
  return EXIT.ok;
}
