import { gate } from 'turnchart/testing';
import { describe, expect, it } from 'vitest';
import { createActor, createMachine, sendTo, toPromise } from 'xstate';
import * as z from 'zod';
import { collect, never, next, resultsIn, scripted, spyTool, tick } from '../support/agent.ts';

function nest(innerScript, innerOptions, policy = {}) {
  const inner = scripted(innerScript, innerOptions);
  const tools = [inner.agent.asTool({ name: 'helper', description: 'Helps', ...policy })];
  return {
    inner,
    ...scripted([[{ tool: 'helper', id: 'h', input: { prompt: 'Look into it.' } }], 'Done.'], { tools }),
  };
}

describe('a sub-agent', () => {
  it('answers its call, and its events and usage come up', async () => {
    const look = spyTool('look', { run: (_, { context }) => context });
    const { agent, inner } = nest([[{ tool: 'look' }], 'Found it.'], { tools: [look] });
    const exchange = agent.start('Go', { context: 'the host' });
    const events = collect(exchange);
    const result = await exchange.result;
    expect(result).toMatchObject({ text: 'Done.', turns: 2, toolCalls: 1, usage: { inputTokens: 40 } });
    expect([resultsIn(result.messages)[0].content, resultsIn(inner.api.requests[1].messages)[0].content]).toEqual([
      'Found it.',
      'the host',
    ]);
    const deltas = events.filter(({ type }) => type === 'text_delta');
    expect(deltas.map(({ text, parentToolCallId }) => [text, parentToolCallId])).toEqual([
      ['Found it.', 'h'],
      ['Done.', undefined],
    ]);
  });

  it('answers with its output, or with an error that says why it stopped', async () => {
    const answerOf = async (...inner) => resultsIn((await nest(...inner).agent.run('Go')).messages)[0];
    expect((await answerOf(['{"n": 1}'], { output: z.object({ n: z.number() }) })).content).toBe('{"n":1}');
    expect(await answerOf([{ status: 403 }], {})).toMatchObject({
      is_error: true,
      content: expect.stringContaining('403'),
    });
  });

  it("is not heard by a listener to its parent's text or end", async () => {
    const exchange = nest(['Found it.'], {}).agent.start('Go');
    const heard = [];
    exchange.on('text_delta', ({ text }) => heard.push(text));
    exchange.on('exchange_end', ({ result }) => heard.push(result.text));
    await exchange.result;
    expect(heard).toEqual(['Done.', 'Done.']);
  });

  it('moves to a new client with the parent whose client it shares', async () => {
    const real = scripted([]);
    const tools = [real.agent.asTool({ name: 'helper', description: 'Helps' })];
    const { api } = scripted([[{ tool: 'helper', input: { prompt: 'Go' } }], 'Found it.', 'Done.']);
    await real.agent.with({ tools }).with({ client: api.client }).run('Go');
    expect([real.api.requests.length, api.requests.length]).toEqual([0, 3]);
  });

  it('is aborted with its parent, and sends nothing more', async () => {
    const look = spyTool('look', { run: never });
    const { agent, inner } = nest([[{ tool: 'look' }]], { tools: [look] });
    const exchange = agent.start('Go');
    while (look.runs.length === 0) await tick();
    exchange.abort();
    expect((await exchange.result).llmCalls).toHaveLength(2);
    await tick();
    expect([look.runs[0].signal.aborted, inner.api.requests.length]).toEqual([true, 1]);
  });

  it('is aborted by its timeout', async () => {
    const { agent } = nest([[{ fault: 'stall' }]], {}, { timeoutMs: 20 });
    const { messages, llmCalls } = await agent.run('Go');
    expect([resultsIn(messages)[0].content, llmCalls[1].outcome]).toEqual([
      expect.stringContaining('timed out'),
      'aborted',
    ]);
  });

  describe('that needs approval', () => {
    const gated = () => {
      const pay = spyTool('pay', { needsApproval: true });
      return { pay, ...nest([[{ tool: 'pay', id: 'p', input: { amount: 5 } }], 'Paid.'], { tools: [pay] }) };
    };
    const request = { toolCallId: 'p', name: 'pay', input: { amount: 5 }, rawInput: { amount: 5 } };

    it('shows the host its own tool and input', async () => {
      const { agent, pay } = gated();
      const exchange = agent.start('Go');
      expect(await next(exchange, 'approval_request')).toMatchObject(request);
      expect(exchange.actor.getSnapshot().value).toEqual({ running: { toolTurn: 'awaitingApproval' } });
      await exchange.approve('p');
      await exchange.result;
      expect(pay.runs).toHaveLength(1);
    });

    it("goes by the parent's onApproval, through any depth", async () => {
      const { agent, pay } = gated();
      const tools = [agent.asTool({ name: 'middle', description: 'Delegates' })];
      const asked = [];
      const top = scripted([[{ tool: 'middle', input: { prompt: 'Go' } }], 'Done.'], { tools }).agent;
      await top.run('Go', { onApproval: (each) => asked.push(each) > 0 });
      expect([asked, pay.runs.length]).toEqual([[request], 1]);
    });

    it('holds no slot while it waits, and never shares an id with a sibling', async () => {
      const pay = spyTool('pay', { needsApproval: true });
      const script = ({ messages }) =>
        messages.length > 1 ? 'Paid.' : [{ tool: 'pay', id: 'p', input: { to: messages[0].content } }];
      const tools = [scripted(script, { tools: [pay] }).agent.asTool({ name: 'helper', description: 'Helps' })];
      const calls = ['first', 'second'].map((prompt) => ({ tool: 'helper', input: { prompt } }));
      const exchange = scripted([calls, 'Done.'], { tools, maxConcurrentTools: 1 }).agent.start('Go');
      const first = await next(exchange, 'approval_request');
      const second = await next(exchange, 'approval_request');
      exchange.deny(second.toolCallId);
      exchange.approve(first.toolCallId);
      await exchange.result;
      expect(pay.runs.map(({ input }) => input.to)).toEqual(['first']);
    });

    /** With one place, a sub-agent asks to pay, and `slow` is next in line. */
    function crowded() {
      const log = [];
      const release = gate();
      const pay = spyTool('pay', { needsApproval: true, run: () => log.push('pay') });
      const helper = scripted([[{ tool: 'pay', id: 'p' }], 'Paid.'], { tools: [pay] }).agent;
      const run = async () => {
        log.push('slow begins');
        await release.pass();
        return log.push('slow ends');
      };
      const tools = [helper.asTool({ name: 'helper', description: 'Helps' }), spyTool('slow', { run })];
      const calls = [{ tool: 'helper', input: { prompt: 'Pay.' } }, { tool: 'slow' }];
      return { log, release, ...scripted([calls, 'Done.'], { tools, maxConcurrentTools: 1 }) };
    }

    it('waits for a place once it is approved', async () => {
      const { agent, log, release } = crowded();
      const exchange = agent.start('Go');
      await release.reached;
      exchange.approve('p');
      await tick();
      release.open();
      await exchange.result;
      expect(log).toEqual(['slow begins', 'slow ends', 'pay']);
    });

    it("keeps its place if a host's machine approves at once", async () => {
      const { agent, log, release } = crowded();
      const approve = sendTo('agent', ({ event }) => ({ type: 'approve', toolCallId: event.toolCallId }));
      const host = createMachine({
        invoke: { id: 'agent', src: agent.machine, input: { prompt: 'Go' } },
        on: { approval_request: { actions: approve } },
      });
      release.open();
      await toPromise(createActor(host).start().getSnapshot().children.agent);
      expect(log).toEqual(['pay', 'slow begins', 'slow ends']);
    });

    it('does not hang run()', async () => {
      await expect(gated().agent.run('Go')).rejects.toThrow(/"pay" needs approval/);
    });
  });
});
