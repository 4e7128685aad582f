import type Anthropic from '@anthropic-ai/sdk';
import { betaMemoryTool, type MemoryToolHandlers } from '@anthropic-ai/sdk/helpers/beta/memory';
import { createUIMessageStreamResponse, type UIMessage } from 'ai';
import {
  createAgent,
  createView,
  defineTool,
  type ExchangeContext,
  type ExchangeResult,
  type ToolContext,
} from 'turnchart';
import { chatResponse, toUIMessageStream, toUIMessages, withoutDiscarded } from 'turnchart/ui';
import { expectTypeOf } from 'vitest';
import { type ActorRefFrom, createActor, type OutputFrom, setup, toPromise } from 'xstate';
import * as z from 'zod';

declare const client: Anthropic;
type Verdict = { team: 'billing' | 'sales' };

const output = z.object({ team: z.enum(['billing', 'sales']) });
const agent = createAgent({ client, model: 'm', output });
const host = setup({
  actors: { exchange: agent.machine, stored: agent.storedMachine, conversation: agent.conversationMachine },
});

// Input and output, through setup({ actors }).
host.createMachine({
  invoke: [
    {
      src: 'exchange',
      input: { prompt: 'Go' },
      onDone: {
        actions: ({ event: { output: result } }) => {
          expectTypeOf(result.output).toEqualTypeOf<Verdict | undefined>();
          if (result.stopReason === 'end_turn') expectTypeOf(result.output).toEqualTypeOf<Verdict>();
          if (result.stopReason === 'error') expectTypeOf(result.error.code).toEqualTypeOf<string>();
        },
      },
    },
    {
      src: 'stored',
      input: { conversationId: 'c', prompt: 'Go' },
      onDone: { actions: ({ event }) => expectTypeOf(event.output).toEqualTypeOf<ExchangeResult<Verdict>>() },
    },
    { src: 'conversation' },
  ],
});
// @ts-expect-error: an Exchange needs input
host.createMachine({ invoke: { src: 'exchange' } });
// @ts-expect-error: a prompt is no number
host.createMachine({ invoke: { src: 'exchange', input: { prompt: 1 } } });
// @ts-expect-error: a stored Exchange needs its conversation
host.createMachine({ invoke: { src: 'stored', input: { prompt: 'Go' } } });

// provide knows the guards and their context, and keeps the output.
const strict = agent.machine.provide({ guards: { maxTurnsReached: ({ context }) => context.ledger.turns >= 2 } });
expectTypeOf<OutputFrom<typeof strict>>().toEqualTypeOf<ExchangeResult<Verdict>>();
expectTypeOf(await toPromise(createActor(strict, { input: { prompt: 'Go' } }))).toEqualTypeOf<
  ExchangeResult<Verdict>
>();
// @ts-expect-error: no such guard
agent.machine.provide({ guards: { maxTurnReached: () => true } });

// Only what is stable has a type.
type Guards = NonNullable<Parameters<typeof agent.machine.provide>[0]['guards']>;
expectTypeOf<keyof Guards>().toEqualTypeOf<
  'maxTurnsReached' | 'isStuck' | 'stopConditionMet' | 'isFinalText' | 'asksForTools' | 'isAborted'
>();
expectTypeOf(agent.start('Go').actor.getSnapshot().context).toEqualTypeOf<ExchangeContext>();
expectTypeOf<keyof ExchangeContext>().toEqualTypeOf<'conversationId' | 'scope' | 'ledger'>();
// @ts-expect-error: the rest of the ledger may change
agent.machine.provide({ guards: { isStuck: ({ context }) => context.ledger.phase === 'tools' } });

// Events and states.
const conversation = createActor(agent.conversationMachine);
conversation.send({ type: 'input', prompt: 'Go' });
// @ts-expect-error: an approval names its call
conversation.send({ type: 'approve' });
// @ts-expect-error: no such state
conversation.getSnapshot().matches('busy');
declare const stored: ActorRefFrom<typeof agent.storedMachine>;
stored.send({ type: 'approve', toolCallId: 'p' });
// @ts-expect-error: no such event
stored.send({ type: 'aprove', toolCallId: 'p' });
createView(stored);
createView(conversation);

// with binds the context that a tool asks for, and keeps the output.
const whoami = defineTool({
  name: 'whoami',
  description: 'Names the user',
  input: z.object({}),
  run: (_, { context }: { context: { user: string } }) => context.user,
});
const personal = createAgent({ client, model: 'm', tools: [whoami], output });
const bound = personal.with({ context: ({ id }: { id: number }) => ({ user: `user-${id}` }) });
expectTypeOf<OutputFrom<typeof bound.machine>>().toEqualTypeOf<ExchangeResult<Verdict>>();
// @ts-expect-error: the tool needs a user
personal.with({ context: { account: 1 } });

// turnchart/ui makes what the AI SDK takes.
createUIMessageStreamResponse({ stream: toUIMessageStream(agent.start('Go')) });
expectTypeOf(withoutDiscarded(toUIMessages((await agent.load('c')).transcript))).toExtend<UIMessage[]>();
chatResponse(agent, {}, { conversationId: 'c' });
// @ts-expect-error: the tool needs a user
chatResponse(personal, {}, { conversationId: 'c' });

// Policy and context are typed on the SDK's tools too.
const memory = betaMemoryTool({} as MemoryToolHandlers);
createAgent({ client, model: 'm', tools: [memory, { type: 'web_search_20250305', name: 'web_search' }] });
createAgent({ client, model: 'm', tools: [{ ...memory, needsApproval: ({ command }) => command === 'delete' }] });
const guarded = createAgent({
  client,
  model: 'm',
  tools: [{ ...memory, needsApproval: (_, { context }: { context: { user: string } }) => context.user !== 'admin' }],
});
guarded.run('Go', { context: { user: 'u' } });
// @ts-expect-error: the predicate needs a user
guarded.run('Go');
const shell = createAgent({
  client,
  model: 'm',
  tools: [
    { type: 'bash_20250124', name: 'bash', run: (_, { context }: ToolContext<{ user: string }>) => context.user },
  ],
});
// @ts-expect-error: the tool needs a user
shell.run('Go');
// @ts-expect-error: a policy field has a type
createAgent({ client, model: 'm', tools: [{ ...memory, readOnly: 'yes' }] });
// @ts-expect-error: nothing would run it
createAgent({ client, model: 'm', tools: [{ type: 'bash_20250124', name: 'bash' }] });
// @ts-expect-error: the loop has no say in a server tool's calls
createAgent({ client, model: 'm', tools: [{ type: 'web_search_20250305', name: 'web_search', needsApproval: true }] });
