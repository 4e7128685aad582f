import type { InspectorOptions } from '../../../visualize/index.ts';
import type { Agent, Exchange, ExchangeResult, OnApproval } from '../../index.ts';
import { EXIT } from '../exit.ts';
import { inspected, serveUntil } from '../inspector.ts';
import { stdout, untilStopped } from '../process.ts';
import { settled } from '../settled.ts';
import { describeStop } from '../wording.ts';
import { approverFor } from './approver.ts';
import { Keyboard } from './keyboard.ts';
import { Progress, summaryLine } from './progress.ts';
import { provideResults } from './provider.ts';
import { Screen } from './screen.ts';

export interface TerminalRun {
  agent: Agent;
  inspector: InspectorOptions | undefined;
  start(agent: Agent, options: { signal: AbortSignal; onApproval: OnApproval }): Exchange;
  /** Adds to what is shown before the last line. */
  beforeSummary?(screen: Screen, result: ExchangeResult): unknown;
}

/** Runs one Exchange for a person at a terminal, or for a pipe, and gives the exit code. */
export async function runAtTerminal({ agent, inspector, start, beforeSummary }: TerminalRun): Promise<number> {
  const screen = new Screen(stdout, process.stderr);
  const progress = new Progress(screen);
  const signal = untilStopped();
  const inspectedAgent = await inspected(agent, inspector && { ...inspector, paused: true });
  const keyboard = new Keyboard(screen);
  const isInspected = inspector !== undefined;
  const exchange = start(inspectedAgent, { signal, onApproval: approverFor(screen, keyboard, isInspected) });
  exchange.on('*', (event) => progress.add(event));
  provideResults({ agent, exchange, screen, keyboard, isInspected });
  const result = await settled(exchange);
  const exitCode = signal.aborted && result.stopReason !== 'end_turn' ? signal.reason : exitCodeFor(result);

  const stop = describeStop(result);
  if (stop) screen.note(`turnchart: ${stop}`, exitCode === EXIT.failed ? 'red' : 'yellow');
  await beforeSummary?.(screen, result);
  if (result.stopReason !== 'error' || result.turns + result.usage.outputTokens > 0)
    screen.note(summaryLine(result), 'dim');
  if (inspector) await serveUntil(signal);
  return exitCode;
}

function exitCodeFor({ stopReason, conversationId }: ExchangeResult): number {
  if (stopReason === 'end_turn') return EXIT.ok;
  const cannotGoOn = stopReason === 'suspended' && conversationId === undefined;
  return stopReason === 'error' || cannotGoOn ? EXIT.failed : EXIT.unfinished;
}
