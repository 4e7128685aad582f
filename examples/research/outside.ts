// Stand-ins for the two things that the agent waits for: a person, and a service that runs jobs.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';

/** Asks at the terminal. Without one, it answers for the user after `ms`. */
export async function ask(question: string, ms: number): Promise<string> {
  console.log(`Waiting for the user: ${question}`);
  if (!process.stdin.isTTY) return sleep(ms, 'Lisbon');
  const terminal = createInterface({ input: process.stdin, terminal: false });
  return terminal.question('').finally(() => terminal.close());
}

/** Starts a job that takes `ms`, unless one with this id has been started, and waits for its result. */
export async function runJob(folder: string, id: string, latest: number, ms: number): Promise<{ nextYear: number }> {
  const file = join(folder, `job-${encodeURIComponent(id)}`);
  const isNew = !existsSync(file);
  if (isNew) writeFileSync(file, String(Date.now()));
  console.log(`Waiting for the job, ${isNew ? 'which has just started' : 'which was started earlier'}`);
  const endsAt = Number(readFileSync(file, 'utf8')) + ms;
  return sleep(Math.max(0, endsAt - Date.now()), { nextYear: Math.round(latest * 0.9) });
}
