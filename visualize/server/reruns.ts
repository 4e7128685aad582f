import type { Exchange } from '../../src/index.ts';
import { forkOf } from '../../src/inspection/index.ts';
import type { Rerun } from '../protocol.ts';
import type { Probe } from './probe.ts';

/** Runs Exchanges again, each as a fork with a track of its own. */
export class Reruns {
  readonly #probe: Probe;
  readonly #running = new Set<Exchange>();

  constructor(probe: Probe) {
    this.#probe = probe;
  }

  /** Gives the track of the fork. */
  async start(rerun: Rerun): Promise<number> {
    const { exchangeId } = rerun;
    const source = this.#probe.track(rerun.track);
    const original = source?.originals.get(exchangeId);
    if (!original)
      throw new Error('Only an Exchange that ran in this process, from its start or from a store, can run again.');
    const fork = await forkOf(original, exchangeId, rerun);
    const changed = (['result', 'prompt', 'system'] as const).filter((name) => rerun[name] !== undefined);
    const track = this.#probe.openFork(fork, { type: 'rerun', exchangeId, of: source?.conversationId, changed });
    const exchange = fork.resume(this.#probe.inspect);
    this.#running.add(exchange);
    void exchange.result.catch(() => {}).then(() => this.#running.delete(exchange));
    return track;
  }

  /** Aborts every fork, since with no page nobody could answer their requests. */
  async abort(): Promise<void> {
    const running = [...this.#running];
    for (const exchange of running) exchange.abort();
    await Promise.allSettled(running.map(({ result }) => result));
  }
}
