import type Anthropic from '@anthropic-ai/sdk';
import type { AnyEventObject, AnyMachineSnapshot } from 'xstate';
import { type Check, checkFields, count, func } from '../../fields.ts';
import { messageOf } from '../../thrown.ts';
import { nodeModule } from '../node-module.ts';
import { lookAt } from './actor-tree.ts';
import { PathApi } from './path-api.ts';
import type { Run } from './paths.ts';
import { rootOf, type Taken } from './world.ts';

/** What `path.play` takes. */
export interface PlayOptions<App, Snapshot> {
  /** Starts your app, with this client for its agents. The client plays the model's part. */
  start: (client: Anthropic) => App | Promise<App>;
  /** Does to the app what one of your `events` stands for. */
  send?: (app: App, event: AnyEventObject) => unknown;
  /** Throws, or gives `false`, unless the app is where the snapshot is. It is asked again until it passes. */
  check: (app: App, snapshot: Snapshot) => unknown;
  /** Called at the end, whatever the outcome. */
  stop?: (app: App) => unknown;
  /** How long the app may take to catch up with one move. 2,000 by default. */
  timeoutMs?: number;
}

/** What a run is played against. */
interface Stage {
  /** Does the part of a step that is not the API's. The first has no move. */
  make(step: Taken): unknown;
  /** Throws unless all is as it is after this step. */
  check(step: Taken): unknown;
  /** Whether the stage takes this step unasked, and so cannot be seen just before it. */
  runsOn(step: Taken): boolean;
}

/** The turns of the event loop that an agent is given to act on a reply, before anything is read from its silence. */
const QUIET_TICKS = 8;
/** On a busy machine time may pass with no turn taken, so a failure needs both. */
const MIN_TICKS = 200;

const FIELDS: Record<keyof PlayOptions<unknown, unknown>, Check> = {
  start: func,
  send: func,
  check: func,
  stop: func,
  timeoutMs: count(1),
};

/** Plays a run against a user's app. */
export async function playApp<App>(run: Run, options: PlayOptions<App, AnyMachineSnapshot>): Promise<void> {
  const isSentTo = run.steps.some(({ move }) => move.event);
  checkFields('path.play', options, FIELDS, ['start', 'check', ...(isSentTo ? ['send'] : [])]);
  const { start, send, check, stop, timeoutMs } = options;
  const path = new PathApi([run.start, ...run.steps]);
  const started: App[] = [];
  const stage: Stage = {
    async make({ move }) {
      if (!move) started.push(await start(path.api.client));
      else if (move.event) await send?.(started[0] as App, move.event);
    },
    async check({ world }) {
      lookAt(world);
      const { snapshot } = rootOf(world.tree);
      if ((await check(started[0] as App, snapshot)) === false)
        throw new Error(`\`check\` gave false for ${JSON.stringify(snapshot.value)}.`);
    },
    runsOn: ({ isAutomatic }) => isAutomatic === true,
  };
  try {
    await playRun(run, path, stage, timeoutMs);
  } finally {
    for (const app of started) await stop?.(app);
  }
}

/** Makes each step of a run, and waits until the stage has followed it. Rejects at the first that it does not. */
export async function playRun(run: Run, path: PathApi, stage: Stage, timeoutMs = 2000): Promise<void> {
  const { setImmediate: tick } = await nodeModule('node:timers/promises');
  const steps: Taken[] = [run.start, ...run.steps];
  for (let first = 0, last = 0; first < steps.length; first = ++last) {
    while (steps[last + 1] && stage.runsOn(steps[last + 1] as Taken)) last++;
    const [made, shown] = [steps[first] as Taken, steps[last] as Taken];
    try {
      for (const step of steps.slice(first, last + 1)) path.open(step);
      await stage.make(made);
      // Fake timers leave this clock alone.
      const deadline = process.uptime() + timeoutMs / 1000;
      for (let ticks = 0; ; ticks++) {
        try {
          await tick();
          path.check();
          for (let quiet = 0; quiet < QUIET_TICKS; quiet++) await tick();
          await stage.check(shown);
          path.check();
          break;
        } catch (error) {
          if (ticks > MIN_TICKS && process.uptime() > deadline) throw error;
        }
      }
    } catch (cause) {
      const where = `Step ${first} (${made.move?.words ?? 'the start'}) of: ${run.name}`;
      throw new Error(`The app and the model differ. ${where}\n${messageOf(cause)}`, { cause });
    }
  }
}
