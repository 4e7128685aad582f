import { type AnyActorRef, type AnyEventObject, type CallbackActorLogic, type EventObject, fromCallback } from 'xstate';
import { exchangeMachine } from '../../machines/exchange.ts';
import { type LlmCallInput, llmCallMachine } from '../../machines/llm-call.ts';
import {
  type RunCommand,
  type ToolExecutionEvent,
  type ToolExecutionInput,
  toolExecutionMachine,
} from '../../machines/tool-execution.ts';
import { checkFields, flag, text } from '../fields.ts';
import { copyJson } from '../history/json.ts';
import type { ApprovalRequest } from '../ledger/result.ts';
import type { Parsed } from '../tools/schema.ts';
import { checkCall, failed } from './check-call.ts';
import { LlmRequest } from './llm-request.ts';
import type { Plan } from './plan.ts';
import { progressOf, reviewAnswer } from './review.ts';
import { obey, runTool } from './run-tool.ts';
import { Session } from './session.ts';
import type { Seat } from './sub-agent.ts';
import { storeFault, supervise } from './supervise.ts';
import { Task } from './task.ts';
import { atDeadline } from './timer.ts';

type Send = (event: AnyEventObject) => void;

/** Parsed input, by ToolExecution. It need not be JSON, so it stays out of the chart. */
const parsedInputs = new WeakMap<AnyActorRef, Parsed>();

/** The plan behind each provided chart, by its `session` actor, which a further `provide` keeps. */
export const plans = new WeakMap<object, Plan>();

/** The Exchange chart, with an agent's client, tools and hooks behind it. */
export function provideEffects(plan: Plan): typeof exchangeMachine {
  /** The session of the Exchange that a child belongs to. A child that came out of a snapshot has none, and does nothing. */
  function sessionFor(child: AnyActorRef): Session | undefined {
    const session = Session.of(child._parent as AnyActorRef, plan);
    return session.restored?.has(child) ? undefined : session;
  }

  /** An actor that asks host code one thing, and stops the Exchange if that throws. */
  function consult<Input>(
    source: string,
    ask: (session: Session, task: Task, input: Input) => Promise<AnyEventObject>,
  ): CallbackActorLogic<EventObject, Input> {
    return fromCallback<EventObject, Input>(({ self, input, sendBack }) => {
      const session = sessionFor(self);
      if (!session) return undefined;
      const task = new Task(session);
      const work = Promise.resolve().then(() => (task.isOver ? undefined : ask(session, task, input)));
      answer(task, sendBack, work, (error) => ({ type: 'fault', error: session.faultOf(source, error) }));
      return () => task.stop();
    });
  }

  const llmCall = llmCallMachine.provide({
    actors: {
      streamReply: fromCallback<{ type: 'cancel' }, LlmCallInput>(({ self, input, sendBack, receive }) => {
        const session = sessionFor(self._parent as AnyActorRef);
        if (!session) return undefined;
        const request = new LlmRequest(session, input, sendBack);
        receive(() => request.cancel());
        return () => request.dispose();
      }),
    },
  });

  const toolExecution = toolExecutionMachine.provide({
    actors: {
      checkCall: fromCallback<EventObject, ToolExecutionInput>(({ self, input, sendBack }) => {
        const execution = self._parent as AnyActorRef;
        const session = sessionFor(execution);
        if (!session) return undefined;
        const task = new Task(session);
        const work = checkCall(session, input, task).then(({ event, value }) => {
          parsedInputs.set(execution, { value });
          return event;
        });
        answer(task, sendBack, work, (error) =>
          hookFailed(
            session,
            input,
            'beforeToolCall or needsApproval',
            error,
            'The call was not run, because a check on it failed.',
          ),
        );
        return () => task.stop();
      }),
      runTool: fromCallback<RunCommand, ToolExecutionInput>(({ self, input, sendBack, receive }) => {
        const execution = self._parent as AnyActorRef;
        const session = sessionFor(execution);
        if (!session) return undefined;
        const task = new Task(session);
        const seat: Seat = { session, task, actor: self, index: input.index, send: sendBack };
        receive((event) => obey(seat, event));
        const work = runTool(seat, input, parsedInputs.get(execution));
        answer(task, sendBack, work, (error) =>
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

  const session = fromCallback<EventObject, undefined>(({ self }) =>
    supervise(Session.of(self._parent as AnyActorRef, plan)),
  );
  plans.set(session, plan);

  return exchangeMachine.provide({
    actors: {
      llmCall,
      toolExecution,
      session,
      waitUntil: fromCallback<EventObject, number>(({ input, sendBack }) =>
        atDeadline(
          () => input,
          () => sendBack({ type: 'waited' }),
        ),
      ),
      askApprover: consult<ApprovalRequest>('onApproval', askApprover),
      reviewAnswer: consult('beforeFinish', reviewAnswer),
      checkProgress: consult('stopWhen', async ({ chart }, task) => ({
        type: 'progressChecked',
        stop: Boolean(await plan.stopWhen?.(progressOf(chart.ledger), task.options())),
      })),
      flushStore: fromCallback(({ self, sendBack }) => {
        const session = Session.of(self._parent as AnyActorRef, plan);
        const { journal } = session;
        // A sub-agent's facts are in its parent's log, and its parent waits for them.
        if (!journal || session.launch?.parentToolCallId) sendBack({ type: 'flushed' });
        else
          journal.whenDurable(() =>
            sendBack(typeof journal.failure === 'object' ? storeFault(session, journal.failure) : { type: 'flushed' }),
          );
      }),
    },
  });
}

/** Sends the outcome of `work` to the chart, unless the chart has moved on. */
function answer(
  task: Task,
  send: Send,
  work: Promise<AnyEventObject | undefined>,
  onThrow: (error: unknown) => AnyEventObject,
): void {
  const finish = (event: AnyEventObject | undefined): void => {
    if (task.isOver || !event) return;
    task.isOver = true;
    send(event);
  };
  work.then(finish, (error: unknown) => task.isOver || finish(onThrow(error)));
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
  } as ToolExecutionEvent;
}

async function askApprover({ launch }: Session, task: Task, request: ApprovalRequest): Promise<AnyEventObject> {
  const ask = launch?.onApproval;
  const answered = typeof ask === 'function' ? await ask(copyJson(request), task.options()) : false;
  // Approval fails closed: only `true` is a yes.
  const verdict = typeof answered === 'object' && answered !== null ? answered : { approved: answered === true };
  checkFields('What onApproval returned', verdict, { approved: flag, reason: text, by: text }, ['approved']);
  return { ...verdict, type: verdict.approved ? 'approve' : 'deny', toolCallId: request.toolCallId };
}
