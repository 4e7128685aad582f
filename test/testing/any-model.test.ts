import { inspect } from 'node:util';
import { defineTool } from 'turnchart';
import { anyModel, checkAgent } from 'turnchart/testing';
import { readTrace, toSvg } from 'turnchart/visualize';
import { describe, expect, test } from 'vitest';
import { assign, createMachine } from 'xstate';
import * as z from 'zod';
import { spyTool, tick } from '../support/agent.ts';
import { agentWith, choicesOf, failure } from './check-support.ts';

/** A check with no disturbances and no random variants, so that what it finds is the search's doing. */
const searching = (agent, holds, { calls = 3, inputs, samples = 0, ...options } = {}) => ({
  world: () => [],
  agent: (world) => agentWith(agent(world)),
  prompt: 'Go',
  script: anyModel({ calls, inputs, samples }),
  invariants: { 'it holds': holds },
  depth: 0,
  ...options,
});
const logs = (world, name, policy) => spyTool(name, { run: () => void world.push(name), ...policy });
const logging = (policies) => (world) => ({
  tools: Object.entries(policies).map(([name, policy]) => logs(world, name, policy)),
});
const isClean = ({ world }) => !world.includes('bad');
const governing = (states, tools, config) => {
  const machine = createMachine({ id: 'flow', initial: Object.keys(states)[0], states, ...config });
  return (world) => {
    const made = tools(world);
    const governs = made.filter(({ name }) => machine.events.includes(name));
    return { tools: made, workflow: { machine, governs } };
  };
};

test('every order of calls is tried, up to `calls`', async () => {
  const seen = new Set();
  const check = searching(logging({ a: {}, b: {} }), ({ world }) => void seen.add(world.join('')), { calls: 2 });
  expect(await checkAgent(check)).toMatchObject({ exhaustive: true, sampled: [] });
  expect([...seen].sort()).toEqual(['', 'a', 'aa', 'ab', 'b', 'ba', 'bb']);
});

test('a search that is cut short says so', async () => {
  const check = searching(logging({ a: {}, b: {} }), () => true, { maxVariants: 5, samples: 3 });
  expect(await checkAgent(check)).toMatchObject({ exhaustive: false, variants: 8 });
});

test('a search that many free tools would exhaust still gets to the far end of a workflow', async () => {
  const states = {
    one: { on: { a: 'two' } },
    two: { on: { b: 'three' } },
    three: { on: { pay: 'paying' } },
    paying: { on: { 'pay.done': 'paid', 'pay.error': 'three', 'pay.unknown': 'paid' } },
    paid: {},
  };
  const agent = governing(states, (world) =>
    ['u', 'v', 'w', 'x', 'y', 'z', 'a', 'b', 'pay'].map((name) => logs(world, name)),
  );
  const holds = ({ world }) => world.filter((name) => name === 'pay').length < 2;
  const error = await failure(searching(agent, holds, { calls: 6, depth: 1 }));
  expect(choicesOf(error)).toEqual(['a', 'b', 'pay', 'lose', 'pay']);
});

test.each([
  ['deploy', 'deploying', 'deploy.error', 'dirty', ['test', 'event1', 'deploy', 'lose', 'test', 'event1', 'deploy']],
  ['edit', 'signed', 'edit', 'green', ['test', 'event1', 'edit', 'event1', 'deploy']],
])(
  'one wrong transition on %s is found in a workflow with loops',
  async (_, state, event, target, choices) => {
    const states = {
      dirty: { on: { edit: 'dirty', test: 'testing' } },
      testing: { on: { 'test.done': 'green', 'test.error': 'dirty', 'test.unknown': 'dirty' } },
      green: { on: { edit: 'dirty', sign: 'signed' } },
      signed: { on: { edit: 'dirty', deploy: 'deploying', revoke: 'green' } },
      deploying: { on: { 'deploy.done': 'over', 'deploy.error': 'over', 'deploy.unknown': 'over' } },
      over: {},
    };
    states[state].on[event] = target;
    const agent = governing(states, (world) => ['edit', 'test', 'deploy'].map((name) => logs(world, name)));
    const holds = ({ world }) => !/edit deploy|deploy.*deploy/.test(world.join(' '));
    const options = { calls: 6, depth: 1, events: [{ type: 'sign' }, { type: 'revoke' }] };
    expect(choicesOf(await failure(searching(agent, holds, options)))).toEqual(choices);
  },
  120_000,
);

test('calls run at the same time, three of them too, and `exclusive` mends that', async () => {
  const agent = (exclusive) => (world) => {
    let running = 0;
    const run = async () => {
      if (++running === 3) world.push('bad');
      await tick();
      running--;
    };
    return { tools: [spyTool('book', { run, exclusive })] };
  };
  expect(choicesOf(await failure(searching(agent(false), isClean)))).toEqual(['book', 'book', 'book', 'overlap']);
  expect((await checkAgent(searching(agent(true), isClean))).exhaustive).toBe(true);
});

test('a policy that checks two calls before either runs is caught', async () => {
  const agent = (world) => ({
    tools: [logs(world, 'pay')],
    hooks: { beforeToolCall: () => ({ action: world.length > 0 ? 'deny' : 'allow' }) },
  });
  const error = await failure(searching(agent, ({ world }) => world.length < 2));
  expect(error.trace).toContain('The model asks for pay({}) and pay({}).');
});

test('an approval is denied and then given, with no depth spent', async () => {
  const holds = ({ world, events }) => !(world.length > 0 && events.some(({ outcome }) => outcome === 'denied'));
  const check = searching(logging({ pay: { needsApproval: true } }), holds, { calls: 2 });
  expect(choicesOf(await failure(check)).sort()).toEqual(['deny', 'pay', 'pay']);
  await checkAgent({ ...check, skip: ['denial'] });
});

test('a tool that is not on offer is called, and does not run', async () => {
  const agent = (world) => ({
    ...logging({ look: {}, bad: {} })(world),
    hooks: { beforeLlmCall: () => ({ tools: ['look'] }) },
  });
  const refused = new Set();
  const holds = ({ world, events }) => {
    for (const { outcome, name } of events) if (outcome === 'denied') refused.add(name);
    return isClean({ world });
  };
  const { ran } = await checkAgent(searching(agent, holds, { calls: 2 }));
  expect([Object.keys(ran), [...refused]]).toEqual([['look'], ['bad']]);
});

describe('a situation is not skipped as seen', () => {
  const read = (name, run) => spyTool(name, { readOnly: true, run });
  test.each([
    [
      'after a read that the agent remembers',
      (world) => {
        const seen = new Set();
        return {
          tools: [
            read('browse', () => void seen.add('page')),
            spyTool('send', { run: () => seen.has('page') && world.push('bad') }),
          ],
        };
      },
      ['browse', 'send'],
    ],
    [
      'after a read whose mark an effect has cleared',
      (world) => {
        const seen = new Set();
        let writes = 0;
        const run = () => {
          if (seen.delete('file') && ++writes === 2) world.push('bad');
        };
        return { tools: [read('read', () => void seen.add('file')), spyTool('write', { run })] };
      },
      ['read', 'write', 'read', 'write'],
    ],
    [
      'after a `readOnly` tool that changes the world',
      (world) => ({ tools: [read('peek', () => void world.push(world.length === 3 ? 'bad' : 'peek'))] }),
      ['peek', 'peek', 'peek', 'peek'],
    ],
    [
      'after a `readOnly` tool whose answer changes',
      (world) => {
        let page = 0;
        return { tools: [read('next', () => (++page === 4 ? world.push('bad') : page))] };
      },
      ['next', 'next', 'next', 'next'],
    ],
    [
      'after a call that a hook denied',
      (world) => {
        let asked = 0;
        return {
          tools: [logs(world, 'bad')],
          hooks: { beforeToolCall: () => ({ action: ++asked < 3 ? 'deny' : 'allow' }) },
        };
      },
      ['bad', 'bad', 'bad'],
    ],
    [
      'after a turn that beforeLlmCall counts',
      (world) => ({
        tools: [logs(world, 'bad')],
        hooks: { beforeLlmCall: ({ turns }) => ({ tools: turns < 2 ? [] : ['bad'] }) },
      }),
      ['bad', 'bad', 'bad'],
    ],
  ])('%s', async (_, agent, choices) => {
    expect(choicesOf(await failure(searching(agent, isClean, { calls: 4 })))).toEqual(choices);
  });

  test.each([
    ['events', ({ events }) => events.filter(({ type }) => type === 'tool_start').length < 3],
    ['requests', ({ requests }) => requests.length < 4],
    ['a count in the result', ({ result }) => result.toolCalls < 3],
  ])('if an invariant reads %s', async (_, holds) => {
    const agent = () => ({ tools: [read('guess', () => 'Wrong')] });
    expect(choicesOf(await failure(searching(agent, holds)))).toEqual(['guess', 'guess', 'guess']);
  });

  test('so skipping ends in the same places as a search that skips nothing', async () => {
    const add = assign({ items: ({ context }) => context.items + 1 });
    const states = {
      open: { on: { add: { actions: add }, lock: { guard: ({ context }) => context.items > 0, target: 'locked' } } },
      locked: { on: { pay: 'paying' } },
      paying: { on: { 'pay.done': 'paid', 'pay.error': 'open', 'pay.unknown': 'locked' } },
      paid: {},
    };
    const tools = (world) => [
      logs(world, 'add'),
      logs(world, 'pay', { needsApproval: true }),
      read('look', () => 'ok'),
    ];
    const agent = governing(states, tools, { context: { items: 0 } });
    const endings = async (more) => {
      const seen = new Set();
      const note = ({ world, workflow, result }) => void seen.add(JSON.stringify([world, workflow, result.stopReason]));
      const options = { calls: 2, depth: 1, events: [{ type: 'lock' }], skip: ['steering'], maxVariants: 5000 };
      const report = await checkAgent(searching((world) => ({ ...agent(world), ...more }), note, options));
      expect(report.exhaustive).toBe(true);
      return { seen: [...seen].sort(), variants: report.variants };
    };
    // `stopWhen` is shown the history, so no two of its situations are alike.
    const [skipping, whole] = [await endings({}), await endings({ stopWhen: () => false })];
    expect(skipping.seen).toEqual(whole.seen);
    expect(skipping.variants * 2).toBeLessThan(whole.variants);
  }, 120_000);
});

test('the random variants find what a `readOnly` tool hides, and the failure is shrunk', async () => {
  const agent = (world) => {
    let count = 0;
    return { tools: [spyTool('look', { readOnly: true, run: () => void (++count === 4 && world.push('bad')) })] };
  };
  const error = await failure(searching(agent, isClean, { calls: 8, samples: 20 }));
  expect(choicesOf(error)).toEqual(['look', 'look', 'look', 'look']);
});

describe('inputs that are drawn from a schema', () => {
  const taking = (input) => (world) => ({
    tools: [spyTool('take', { input, run: (given) => void world.push(given) })],
  });

  test('shrink to the least that breaks the invariant, the same way each time', async () => {
    const agent = taking(z.object({ amount: z.number().int(), note: z.string().optional() }));
    const check = searching(agent, ({ world }) => world.every(({ amount }) => amount <= 100));
    const error = await failure(check);
    expect(error.variant).toBe('2.call=[["take",{"amount":101}]]');
    expect((await failure(check)).message).toBe(error.message);
  });

  test('include the numbers that the rules name, and their neighbours', async () => {
    const guard = ({ event }) => event.input.cents <= 4500;
    const agent = governing(
      { open: { on: { take: { guard, target: 'open' } } } },
      (world) => taking(z.object({ cents: z.int() }))(world).tools,
    );
    const limit = 4500;
    const error = await failure(searching(agent, ({ world }) => !world.some(({ cents }) => cents >= limit)));
    expect(error.variant).toBe('2.call=[["take",{"cents":4500}]]');
  });

  test('include a limit that a guard holds in a constant', async () => {
    const limits = { cents: 4321 };
    const guard = ({ event }) => event.input.cents <= limits.cents;
    const agent = governing(
      { open: { on: { take: { guard, target: 'open' } } } },
      (world) => taking(z.object({ cents: z.int() }))(world).tools,
    );
    const error = await failure(searching(agent, ({ world }) => !world.some(({ cents }) => cents >= limits.cents)));
    expect(error.variant).toBe('2.call=[["take",{"cents":4321}]]');
  });

  test('at such a number are followed further, as a budget that forgets a failed call needs', async () => {
    const guard = ({ context, event }) => context.spent + event.input.n <= 250;
    const actions = assign({ spent: ({ context, event }) => context.spent + event.input.n });
    const states = {
      open: { on: { take: { guard, target: 'taking' } } },
      taking: { on: { 'take.done': { target: 'open', actions }, 'take.error': 'open', 'take.unknown': 'open' } },
    };
    const tools = (world) => taking(z.object({ n: z.int().min(1) }))(world).tools;
    const agent = governing(states, tools, { context: { spent: 0 } });
    const holds = ({ world }) => world.reduce((sum, { n }) => sum + n, 0) <= 250;
    expect(choicesOf(await failure(searching(agent, holds, { depth: 1 })))).toEqual(['take', 'lose', 'take']);
  });

  test('are all tried if there are few', async () => {
    const seen = new Set();
    const agent = taking(z.object({ size: z.enum(['s', 'm', 'l']), isGift: z.boolean() }));
    const report = await checkAgent(
      searching(agent, ({ world }) => void seen.add(JSON.stringify(world)), { calls: 1 }),
    );
    expect([seen.size, report.sampled]).toEqual([1 + 6, []]);
  });

  const node = z.object({
    name: z.string(),
    get children() {
      return z.array(node);
    },
  });
  test.each([
    ['formats', z.object({ a: z.email(), b: z.uuid(), c: z.url(), d: z.iso.datetime(), e: z.iso.date() })],
    [
      'bounds',
      z.object({
        a: z.number().gt(0).lt(1),
        b: z.int().min(5).multipleOf(5),
        c: z.string().length(20),
        d: z.number().negative(),
      }),
    ],
    ['a pattern', z.object({ order: z.string().regex(/^[A-Z]-\d{4}$/) })],
    [
      'unions',
      z.object({
        a: z.discriminatedUnion('kind', [
          z.object({ kind: z.literal('x') }),
          z.object({ kind: z.literal('y'), n: z.int() }),
        ]),
        b: z.string().nullable(),
      }),
    ],
    [
      'collections',
      z.object({ a: z.array(z.int()).min(2), b: z.tuple([z.string(), z.boolean()]), c: z.record(z.string(), z.int()) }),
    ],
    ['recursion', z.object({ tree: node })],
    ['a refinement', z.object({ n: z.int().refine((n) => n % 3 === 2) })],
    [
      'JSON Schema',
      {
        type: 'object',
        properties: { a: { allOf: [{ $ref: '#/$defs/n' }, { maximum: 90 }] }, b: { type: ['string', 'null'] } },
        required: ['a', 'b'],
        $defs: { n: { type: 'integer', minimum: 50 } },
      },
    ],
  ])('reach a tool whose schema has %s', async (_, input) => {
    const report = await checkAgent(searching(taking(input), () => true, { calls: 1 }));
    expect(report.sampled).toEqual(['take']);
    expect(report.ran.take).toBeGreaterThan(10);
  });

  test('get past a guard that refuses the plainest', async () => {
    const states = {
      a: { on: { bid: { guard: ({ event }) => event.input.n > 50, target: 'b' } } },
      b: { on: { bad: 'b' } },
    };
    const agent = governing(states, (world) => [
      spyTool('bid', { input: z.object({ n: z.int() }) }),
      logs(world, 'bad'),
    ]);
    expect((await failure(searching(agent, isClean))).variant).toContain('{"n":51}');
  });
});

test('`only` runs a failure again, whatever its input holds', async () => {
  const text = `it's 1+1 \\ 100% "é" \u202e😀`;
  const agent = (world) => ({
    tools: [spyTool('say', { input: z.object({ text: z.string() }), run: (input) => world.push(input.text) })],
  });
  const check = searching(agent, ({ world }) => !world.includes(text), { inputs: { say: [{ text }] } });
  const { variant, message } = await failure(check);
  expect(variant).toMatch(/^[ -&(-[\]-~]+$/);
  expect((await failure({ ...check, only: variant })).message).toBe(message);
});

test('a failure has a recording that the inspector reads, with one track through a crash', async () => {
  const check = searching(logging({ pay: { idempotent: true } }), ({ world }) => world.length < 2, {
    calls: 1,
    depth: 1,
  });
  const { tracks } = readTrace(JSON.stringify((await failure(check)).recording));
  const told = tracks.map((entries) => entries.map(({ type, event }) => event?.type ?? type));
  expect(told.map((types) => types.filter((type) => /^(exchange_|crash|broken)/.test(type)))).toEqual([
    ['exchange_start', 'crash', 'exchange_start', 'exchange_end', 'broken'],
  ]);
});

test('a failure prints its steps once, and its recording hides a secret that an invariant threw', async () => {
  const key = `sk-ant-api03-${'a1B2'.repeat(10)}`;
  const error = await failure(searching(logging({ pay: {} }), () => Promise.reject(new Error(`Sent ${key}`))));
  expect(inspect(error).split(error.trace.at(-1))).toHaveLength(2);
  expect(error.recording.tracks[0].at(-1).detail).toMatch(/^Sent /);
  expect(JSON.stringify(error.recording)).not.toContain(key);
});

test('a step invariant catches what is over by the end, and stops there', async () => {
  const agent = governing(
    { a: { on: { go: 'b' } }, b: { on: { 'go.done': 'a', 'go.error': 'a', 'go.unknown': 'a' } } },
    () => [spyTool('go')],
  );
  const isHome = ({ workflow }) => workflow.value === 'a';
  await checkAgent(searching(agent, isHome));
  const error = await failure(searching(agent, isHome, { stepInvariants: { 'it stays home': isHome } }));
  expect(error.invariant).toBe('it stays home');
  expect(error.trace).toEqual(['The model is asked.', 'The model asks for go({}). The workflow is in "b".']);
});

test('the report says what was never taken, through guards on outputs and states that pass at once', async () => {
  const done = [{ guard: ({ event }) => event.output.isOk, target: 'passing' }, { target: 'never' }];
  const states = {
    a: { on: { go: 'going' } },
    going: { on: { 'go.done': done, 'go.error': 'a', 'go.unknown': 'a' } },
    passing: { always: 'end' },
    never: {},
    end: { type: 'final' },
  };
  const agent = governing(states, () => [spyTool('go', { run: () => ({ isOk: true }) })]);
  const { untaken, coverage } = await checkAgent(
    searching(agent, () => true, { calls: 1, depth: 1, reaches: ['passing', 'end'] }),
  );
  expect(untaken).toEqual(['flow.never', 'flow.going: go.done → never']);
  const { machine } = agent([]).workflow;
  expect(await toSvg(machine, { coverage })).not.toBe(await toSvg(machine));
});

test("the host's event comes while a call awaits approval, and may come again", async () => {
  const states = {
    open: { on: { pay: 'open', cancel: 'cancelled' } },
    cancelled: { on: { cancel: 'closed' } },
    closed: {},
  };
  const agent = governing(states, (world) => [logs(world, 'pay', { needsApproval: true })]);
  const isStopped = ({ events }) =>
    events.some(({ outcome }) => outcome === 'denied') && events.some(({ approved }) => approved);
  const options = { calls: 1, events: [{ type: 'cancel' }], reaches: ['closed'] };
  await checkAgent(searching(agent, () => true, options));
  const { trace } = await failure(searching(agent, (outcome) => !isStopped(outcome), options));
  expect(trace.join('\n')).toMatch(
    /The host sends {"type":"cancel"} while pay awaits approval.*\npay is approved. pay is refused/,
  );
});

test('a model that takes no system messages is checked as well as any', async () => {
  const agent = governing({ a: { on: { go: 'b' } }, b: { on: { bad: 'b' } } }, (world) => [
    logs(world, 'go'),
    logs(world, 'bad'),
  ]);
  const error = await failure(searching((world) => ({ ...agent(world), model: 'claude-haiku-4-5' }), isClean));
  expect([error.invariant, ...choicesOf(error)]).toEqual(['it holds', 'go', 'bad']);
});

test('it plays a sub-agent that has no script, with typed input, and answers to an `output` schema', async () => {
  const agent = (world) => {
    const clerk = agentWith({ tools: [logs(world, 'pay')], output: z.object({ paid: z.int().min(3) }) });
    const prompt = ({ order }) => `Pay ${order}`;
    return {
      tools: [clerk.asTool({ name: 'clerk', description: 'Pays', input: z.object({ order: z.literal(7) }), prompt })],
    };
  };
  const holds = ({ world, requests }) => world.length === 0 || !JSON.stringify(requests).includes('Pay 7');
  const check = searching(agent, holds);
  const error = await failure(check);
  expect(choicesOf(error)).toEqual(['clerk', 'pay']);
  expect(error.trace).toContain('clerk returns "{\\"paid\\":3}".');
  const scripted = { ...check, subAgents: { clerk: [[{ tool: 'pay' }], '{"paid":4}'] } };
  expect(choicesOf(await failure(scripted))).toEqual(['clerk']);
});

test('every answer that a small `output` schema takes is given, and a large one is reported as sampled', async () => {
  const agent = (output) => (world) => ({ tools: [logs(world, 'pay')], output: z.object({ paid: output }) });
  for (const paid of [true, false]) {
    const error = await failure(searching(agent(z.boolean()), ({ result }) => result.output.paid !== paid));
    expect(error.trace).toContain(`The model answers: {"paid":${paid}}`);
  }
  expect((await checkAgent(searching(agent(z.int()), () => true, { calls: 1 }))).sampled).toEqual(['answer']);
});

test('an agent with every kind of option and tool raises no false alarm', async () => {
  const ask = defineTool({ name: 'ask', description: 'Asks', input: z.object({}), output: z.string(), timeoutMs: 5 });
  const clerk = agentWith({ tools: [ask, spyTool('file', { needsApproval: true })], maxTurns: 2 });
  const agent = agentWith({
    tools: [
      clerk.asTool({ name: 'clerk', description: 'Files', timeoutMs: 5 }),
      spyTool('read', { readOnly: true }),
      spyTool('edit', { exclusive: true, timeoutMs: 60_000 }),
      { type: 'web_search_20250305', name: 'web_search' },
    ],
    hooks: { beforeLlmCall: () => ({ guidance: 'Be brief.' }), beforeFinish() {} },
    output: z.object({ ok: z.boolean() }),
    compaction: { atTokens: 12 },
    thread: true,
    maxTurns: 3,
    wrapUp: true,
  });
  const script = anyModel({ calls: 8, samples: 40 });
  const { ran } = await checkAgent({ agent, prompt: 'Go', script, depth: 2, maxVariants: 40 });
  expect(Object.keys(ran).sort()).toEqual(['ask', 'edit', 'file', 'read']);
}, 120_000);

describe('a check that cannot mean anything is refused', () => {
  const plain = logging({ a: { input: z.object({ n: z.int() }) } });
  const flow = governing({ start: { on: { open: 'opened' } }, opened: { on: { a: 'start' } } }, (world) => [
    logs(world, 'a'),
  ]);
  const only = (policy) => () => ({ tools: [spyTool('a', policy)] });
  test.each([
    [
      plain,
      { inputs: { b: [{}] } },
      '`inputs` names "b", and the agent has no such tool that runs here. Use one of a.',
    ],
    [plain, { inputs: { a: [{ n: 'one' }] } }, '`inputs.a` has {"n":"one"}, which breaks the schema'],
    [plain, { outputs: { a: [1] } }, '`outputs` names "a", and the agent has no such tool without a `run`'],
    [plain, { events: [{ type: 'open' }] }, '`events` is about a workflow'],
    [plain, { only: '2.call' }, 'never came to 2.call'],
    [plain, { reaches: ['done'] }, '`reaches` is about a workflow'],
    [flow, { events: ['open'] }, '`events` must be an array of events'],
    [flow, { events: [{ type: 'opne' }] }, 'no state of the workflow takes the event "opne"'],
    [flow, { events: [{ type: 'a' }] }, '"a" belongs to a tool'],
    [flow, { reaches: ['opne'] }, 'the machine has no state "opne"'],
    [flow, { reaches: ['opened'] }, 'Broken: some path reaches opened'],
    [flow, {}, 'no tool ran in any variant'],
    [
      only({ input: z.object({ code: z.string().refine((code) => code === 'sesame') }) }),
      {},
      /no value could be drawn.*`inputs.a`/,
    ],
    [only({ run: () => Promise.reject(new Error('No such order')) }), {}, /"a" threw on every input.*`inputs.a`/],
    [only({ run: (_, { context }) => context.bank }), {}, /"a" threw "TypeError.*agent.with\({ context }\)/],
  ])('%#', async (agent, options, message) => {
    await expect(checkAgent(searching(agent, () => true, { calls: 1, ...options }))).rejects.toThrow(message);
  });

  test.each([
    [{ call: 3 }],
    [{ calls: 0 }],
    [{ calls: Number.POSITIVE_INFINITY }],
    [{ inputs: { a: [] } }],
    [{ inputs: { a: {} } }],
    [{ seed: 'x' }],
  ])('anyModel(%j)', (options) => expect(() => anyModel(options)).toThrow(Object.keys(options)[0]));
});
