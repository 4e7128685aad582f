import { defineTool, memoryStore } from 'turnchart';
import * as z from 'zod';

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const image = (media_type) => [{ type: 'image', source: { type: 'base64', media_type, data: 'AAAA' } }];
const cycle = {};
cycle.self = cycle;
const VALUES = [
  'ok',
  '',
  ' ',
  undefined,
  null,
  10n,
  cycle,
  { a: [1] },
  '😀'.repeat(200),
  '\udc00',
  image('image/png'),
  image('image/bmp'),
  [],
  [{ type: 'text', text: '' }],
];
const POLICIES = {
  read: { readOnly: true },
  write: {},
  edit: { exclusive: true },
  slow: { timeoutMs: 30 },
  pay: { needsApproval: true },
  peek: { readOnly: true, needsApproval: async ({ n }) => n === 1 },
};

/** Tools that return, throw or hang as they please. `runs` gets each start. */
export function randomTools({ chance, pick, below }, runs) {
  return Object.entries(POLICIES).map(([name, policy]) =>
    defineTool({
      name,
      description: name,
      input: z.object({ n: z.number().optional(), s: z.string().optional() }),
      ...policy,
      async run(_, { signal, toolCallId, progress }) {
        const run = { name, toolCallId, signal, wasAborted: signal.aborted, isDone: false };
        runs.push(run);
        if (chance(0.2)) progress({ done: 1n });
        if (name === 'slow' && chance(0.5)) await new Promise(() => {});
        if (chance(0.5)) await sleep(below(20));
        run.isDone = true;
        if (chance(0.15)) throw pick([new Error('Failed.'), new Error(''), undefined, cycle]);
        return pick(VALUES);
      },
    }),
  );
}

export function randomOptions({ chance, pick, below }) {
  const answer = (answers) => async () => {
    if (chance(0.3)) await sleep(below(10));
    if (chance(0.03)) throw new Error('The hook failed.');
    return chance(0.6) ? undefined : pick(answers);
  };
  const options = {
    maxTurns: below(5),
    wrapUp: chance(0.3),
    thread: chance(0.2),
    retry: { attempts: 1 + below(3), baseDelayMs: 10 },
    stallTimeoutMs: 100,
    maxConcurrentTools: pick([1, 2, 64]),
    maxToolResultChars: pick([101, 100_000]),
    hooks: {},
  };
  if (chance(0.3)) options.system = 'Be brief.';
  if (chance(0.3)) options.fallbackModels = ['claude-haiku-5-5'];
  if (chance(0.25)) options.compaction = { atTokens: 1200 };
  if (chance(0.15)) options.output = z.object({ ok: z.boolean() });
  if (chance(0.15)) options.stopWhen = answer([true]);
  if (chance(0.2)) options.store = memoryStore();
  if (chance(0.2))
    options.hooks.beforeToolCall = answer([{ action: 'deny' }, { action: 'ask' }, { input: { n: 2 } }, { input: 3 }]);
  if (chance(0.2)) options.hooks.afterToolCall = answer([{ content: '' }, { isError: true }, { content: cycle }]);
  if (chance(0.2)) options.hooks.beforeFinish = answer([{ feedback: 'Again.' }]);
  return options;
}

export function randomApprover({ chance, pick, below }) {
  const ask = async () => {
    await sleep(below(10));
    if (chance(0.05)) throw new Error('The approver failed.');
    return pick([true, true, false, { approved: false, reason: 'No.' }]);
  };
  return pick(['wait', 'wait', 'suspend', ask]);
}

/** Acts on the handle from inside listeners and from timers. Returns the steering that it sends. */
export function meddle({ chance, pick, below }, exchange, onApproval) {
  const steering = [];
  const actions = [
    () => exchange.abort(),
    () => exchange.suspend(),
    ...Array(3).fill(() => {
      const text = `steering ${steering.length};`;
      steering.push({ text, isAccepted: exchange.steer(text) });
    }),
  ];
  const soon = (act) => (chance(0.5) ? act() : setTimeout(act, below(15)));
  const eagerness = pick([0, 0.02, 0.08]);
  if (chance(eagerness * 2)) pick(actions)();
  exchange.on('*', (event) => {
    if (chance(eagerness)) soon(pick(actions));
    if (event.type !== 'approval_request' || onApproval !== 'wait') return;
    soon(() => (chance(0.7) ? exchange.approve(event.toolCallId) : exchange.deny(event.toolCallId, 'No.')));
  });
  return steering;
}
