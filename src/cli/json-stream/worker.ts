import { Socket } from 'node:net';
import { EXIT } from '../exit.ts';
import { inspected } from '../inspector.ts';
import { ownManifest } from '../installation.ts';
import { loadAgent } from '../load-agent.ts';
import { explain, runProcess, stop, untilStopped } from '../process.ts';
import { readRunOptions } from '../run-options.ts';
import { errorLine, type OutgoingLine } from './outgoing.ts';
import { PIPES } from './relay.ts';
import { serve } from './serve.ts';

const protocol = new Socket({ fd: PIPES.protocol, allowHalfOpen: true });
const control = new Socket({ fd: PIPES.control });
const send = (line: OutgoingLine): void => void protocol.write(`${JSON.stringify(line)}\n`);

// A host that kills the command means to kill the agent.
const die = (): never => process.exit(EXIT.failed);
protocol.on('error', die);
control.on('error', die).on('close', die);

let isServing = false;
control.on('data', ([exitCode = EXIT.failed]) => (isServing ? stop(exitCode) : process.exit(exitCode)));

await runProcess(async () => {
  try {
    const options = readRunOptions(process.argv.slice(2));
    const agent = await inspected(await loadAgent(options), options.inspector);
    const signal = untilStopped();
    isServing = true;
    const input = protocol.iterator({ destroyOnReturn: false });
    await serve(agent, { input, send, signal }, { ...options, version: ownManifest().version });
    return signal.aborted ? signal.reason : EXIT.ok;
  } catch (error) {
    send(errorLine(null, isServing ? 'internal_error' : 'config_error', explain(error)));
    throw error;
  } finally {
    await new Promise((resolve) => protocol.write('', resolve));
  }
});
