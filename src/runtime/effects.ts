import { type AnyActorRef, type AnyStateMachine, type EventObject, fromCallback } from 'xstate';
import { decisionEvent } from '../../machines/exchange/decision-event.ts';
import { llmCallMachine } from '../../machines/llm-call.ts';
import { toolExecutionMachine } from '../../machines/tool-execution.ts';
import { after } from '../timer.ts';
import { parentOf } from '../xstate-internals.ts';
import { attachmentOf } from './attachment.ts';
import { LeanMachine } from './lean-machine.ts';
import type { LiveExchange, Question } from './live-exchange.ts';
import type { ToolRun } from './tool-run.ts';

/** The runtime of the Exchange that spawned or invoked an actor. */
function exchangeAbove(child: AnyActorRef): LiveExchange {
  return attachmentOf(parentOf(child) as AnyActorRef)?.live as LiveExchange;
}

function runOf(toolExecution: AnyActorRef): ToolRun | undefined {
  return exchangeAbove(toolExecution).toolRuns[Number(toolExecution.id)];
}

const llmCall = llmCallMachine.provide({
  actions: {
    sendRequest: ({ self, context }) => exchangeAbove(self).callModel(self, context),
    cancelRequest: ({ self }) => exchangeAbove(self).llmRun?.cancel(),
  },
});

const toolExecution = toolExecutionMachine.provide({
  actions: {
    checkCall: ({ self, context }) => exchangeAbove(self).checkCall(self, context),
    askExchange({ self, event }) {
      const run = runOf(self);
      if (event.type === 'gated') run?.exchange.checked(run, { proposal: event.proposal });
    },
    keepDecision({ self, event }) {
      const run = runOf(self);
      if (run && event.type === 'decide') run.decision = event.decision;
    },
    recheckCall: ({ self }) => runOf(self)?.recheck(),
    runTool: ({ self }) => runOf(self)?.start(),
    awaitResult: ({ self, event }) => event.type === 'wait' && runOf(self)?.wait(event.deadline),
    judgeResult: ({ self, event }) => event.type === 'provide' && runOf(self)?.provide(event.result),
    stopTool: ({ self }) => runOf(self)?.stop(),
    endWithSubAgent: ({ self }) => runOf(self)?.endWithSubAgent(),
    tellSubAgent({ self, event }) {
      const run = runOf(self);
      if (event.type === 'decide') run?.subAgent?.send(decisionEvent(event.decision));
      else run?.suspend();
    },
  },
});

/** An actor that asks host code one thing. */
function asking(source: Question) {
  return fromCallback(({ self }) => {
    const hostCall = exchangeAbove(self).ask(source);
    return () => hostCall.stop();
  });
}

/** The actors of the Exchange chart, with their effects. All agents share them, which keeps an agent cheap to make. */
export const actors: AnyStateMachine['implementations']['actors'] = {
  llmCall: new LeanMachine(llmCall.config, llmCall.implementations),
  toolExecution: new LeanMachine(toolExecution.config, toolExecution.implementations),
  wait: fromCallback<EventObject, { isResumed: boolean }>(({ self, input, sendBack }) => {
    const { delayMs = 0, until = 0 } = exchangeAbove(self).chart.ledger.attempt.backoff ?? {};
    // Only the time of day can say how much is left after a restart. In case the clock was set back, the delay caps that.
    const leftMs = input.isResumed ? Math.min(delayMs, until - Date.now()) : delayMs;
    return after(leftMs, () => sendBack({ type: 'waited' }));
  }),
  askForBrief: asking('beforeLlmCall'),
  reviewAnswer: asking('beforeFinish'),
  checkProgress: asking('stopWhen'),
  flushStore: fromCallback(({ self }) => exchangeAbove(self).flush()),
};
