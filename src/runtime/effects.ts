import { type AnyActorRef, type AnyEventObject, type CallbackActorLogic, type EventObject, fromCallback } from 'xstate';
import { exchangeMachine } from '../../machines/exchange.ts';
import { type LlmCallInput, llmCallMachine } from '../../machines/llm-call.ts';
import {
  type RunCommand,
  type ToolExecutionEvent,
  type ToolExecutionInput,
  toolExecutionMachine,
} from '../../machines/tool-execution.ts';
import type { ApprovalRequest } from '../ledger/result.ts';
import { after } from '../timer.ts';
import type { Parsed } from '../tools/schema.ts';
import { checkCall, failed } from './check-call.ts';
import { askApprover, checkProgress, reviewAnswer } from './consult.ts';
import { LlmRequest } from './llm-request.ts';
import type { Plan } from './plan.ts';
import { obey, runTool } from './run-tool.ts';
import { type Launch, launches, Session } from './session.ts';
import type { Seat } from './sub-agent.ts';
import { storeFault, supervise } from './supervise.ts';
import { Task } from './task.ts';

/** Parsed input, by ToolExecution. It need not be JSON, so it stays out of the chart. */
const parsedInputs = new WeakMap<AnyActorRef, Parsed>();

const parentOf = (actor: AnyActorRef): AnyActorRef => actor._parent as AnyActorRef;

const llmCall = llmCallMachine.provide({
  actors: {
    streamReply: fromCallback<{ type: 'cancel' }, LlmCallInput>(({ self, input, sendBack, receive }) => {
      const session = Session.above(parentOf(self));
      if (!session) return undefined;
      const request = new LlmRequest(session, input, sendBack);
      receive(() => request.call.cancel());
      return () => request.dispose();
    }),
  },
});

const toolExecution = toolExecutionMachine.provide({
  actors: {
    checkCall: fromCallback<EventObject, ToolExecutionInput>(({ self, input, sendBack }) => {
      const session = Session.above(parentOf(self));
      if (!session) return undefined;
      const task = new Task(session);
      const work = checkCall(session, input, task).then(({ event, value }) => {
        parsedInputs.set(parentOf(self), { value });
        return event;
      });
      task.report(work, sendBack, (error) =>
        hookFailed(
          session,
          input,
          'a check before the call',
          error,
          'The call was not run, because a check on it failed.',
        ),
      );
      return () => task.stop();
    }),
    runTool: fromCallback<RunCommand, ToolExecutionInput>(({ self, input, sendBack, receive }) => {
      const session = Session.above(parentOf(self));
      if (!session) return undefined;
      const task = new Task(session);
      const seat: Seat = { session, task, actor: self, index: input.index, send: sendBack };
      receive((event) => obey(seat, input.call, event));
      task.report(runTool(seat, input, parsedInputs.get(parentOf(self))), sendBack, (error) =>
        hookFailed(
          session,
          input,
          'afterToolCall',
          error,
          'The call may have taken effect, but its result was withheld.',
        ),
      );
      return () => {
        seat.stopTimer?.();
        task.stop();
      };
    }),
  },
});

/** The Exchange chart with its effects, for an actor that has a `Launch`. All agents share it, which keeps them cheap. */
export const launchedMachine: typeof exchangeMachine = exchangeMachine.provide({
  actors: {
    llmCall,
    toolExecution,
    session: sessionActor((actor) => (launches.get(actor) as Launch).plan),
    waitUntil: fromCallback<EventObject, number>(({ input, sendBack }) =>
      after(input - Date.now(), () => sendBack({ type: 'waited' })),
    ),
    askApprover: consult<ApprovalRequest>('onApproval', askApprover),
    reviewAnswer: consult('beforeFinish', reviewAnswer),
    checkProgress: consult('stopWhen', checkProgress),
    flushStore: fromCallback(({ self, sendBack }) => {
      const session = Session.above(self);
      const journal = session?.journal;
      // A sub-agent's facts are in its parent's log, and its parent waits for them.
      if (!journal || session.launch?.parentToolCallId) sendBack({ type: 'flushed' });
      else
        journal.whenDurable(() =>
          sendBack(typeof journal.failure === 'object' ? storeFault(session, journal.failure) : { type: 'flushed' }),
        );
    }),
  },
});

/** The plan behind each provided chart, by its `session` actor, which a further `provide` keeps. */
export const plans = new WeakMap<object, Plan>();

/** The Exchange chart for a host to invoke, with one agent's client, tools and hooks behind it. */
export function provideEffects(plan: Plan): typeof exchangeMachine {
  const session = sessionActor(() => plan);
  plans.set(session, plan);
  return launchedMachine.provide({ actors: { session } });
}

function sessionActor(planOf: (exchange: AnyActorRef) => Plan): CallbackActorLogic<EventObject, undefined> {
  return fromCallback<EventObject, undefined>(({ self }) =>
    supervise(new Session(parentOf(self), planOf(parentOf(self)))),
  );
}

/** An actor that asks host code one thing, and stops the Exchange if that throws. */
function consult<Input>(
  source: string,
  ask: (session: Session, task: Task, input: Input) => Promise<AnyEventObject | undefined>,
): CallbackActorLogic<EventObject, Input> {
  return fromCallback<EventObject, Input>(({ self, input, sendBack }) => {
    const session = Session.above(self);
    if (!session) return undefined;
    const task = new Task(session);
    const work = Promise.resolve().then(() => (task.isOver ? undefined : ask(session, task, input)));
    task.report(work, sendBack, (error) => ({ type: 'fault', error: session.faultOf(source, error) }));
    return () => task.stop();
  });
}

function hookFailed(
  session: Session,
  { call }: ToolExecutionInput,
  source: string,
  error: unknown,
  result: string,
): ToolExecutionEvent {
  return {
    ...failed(session, call, result),
    fault: session.faultOf(`For tool ${JSON.stringify(call.name)}, ${source}`, error),
  };
}
