import { gate } from 'turnchart/testing';
import { expect, it } from 'vitest';
import { deferred, next, scripted, spyTool } from '../support/agent.ts';

const tagsOf = ({ actor }) => [...actor.getSnapshot().tags].sort();

it('tags say what is going on, and awaitingApproval holds beside a running tool', async () => {
  const [held, slow] = [gate(), deferred()];
  const tools = [spyTool('pay', { needsApproval: true }), spyTool('slow', { run: () => slow.promise })];
  const script = [{ status: 529 }, [{ tool: 'slow' }, { tool: 'pay', id: 'p' }], [held, 'A summary.'], 'Done.'];
  const exchange = scripted(script, { tools, compaction: { atTokens: 5 }, retry: { baseDelayMs: 20 } }).agent.start(
    'Go',
  );
  const seen = [];
  for (const type of ['llm_call_start', 'retry', 'approval_request'])
    seen.push((await next(exchange, type)) && tagsOf(exchange));
  slow.resolve('ok');
  seen.push((await next(exchange, 'tool_end')) && tagsOf(exchange));
  exchange.approve('p');
  seen.push(tagsOf(exchange));
  await held.reached;
  seen.push(tagsOf(exchange));
  held.open();
  await exchange.result;
  expect([...seen, tagsOf(exchange)].map(String)).toEqual([
    'busy,callingModel',
    'busy,retrying',
    'awaitingApproval,busy,runningTools',
    'awaitingApproval,busy',
    'busy,runningTools',
    'busy,callingModel,compacting',
    '',
  ]);
});

it("a sub-agent's request tags its parent, and a suspension that waits for a tool is `stopping`", async () => {
  const slow = deferred();
  const tools = [spyTool('pay', { needsApproval: true }), spyTool('slow', { run: () => slow.promise })];
  const clerk = scripted([[{ tool: 'slow' }, { tool: 'pay' }]], { tools }).agent.asTool({
    name: 'clerk',
    description: '',
  });
  const exchange = scripted([[{ tool: 'clerk', input: { prompt: 'Go' } }]], { tools: [clerk] }).agent.start('Go');
  await next(exchange, 'approval_request');
  expect(tagsOf(exchange)).toEqual(['awaitingApproval', 'busy', 'runningTools']);
  while (tools[1].runs.length === 0) await null;
  exchange.suspend();
  expect(tagsOf(exchange)).toEqual(['busy', 'runningTools', 'stopping']);
  slow.resolve('ok');
  expect(await exchange.result).toMatchObject({ stopReason: 'suspended', pendingApprovals: [{ name: 'pay' }] });
});
