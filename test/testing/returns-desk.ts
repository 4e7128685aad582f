import { createAgent, defineTool } from 'turnchart';
import { anyModel, fakeApi } from 'turnchart/testing';
import { assign, createMachine } from 'xstate';
import * as z from 'zod';
import { MODEL } from '../support/agent.ts';

const PRICES = { hat: 20, scarf: 30, tv: 900 };
const { client } = fakeApi([]);

const isReturnable = ({ event }) => event.input.sku !== 'tv';
const choice = { guard: isReturnable, target: 'reserving', actions: assign({ sku: ({ event }) => event.input.sku }) };
const ending = (tool, done, otherwise) => ({
  [`${tool}.done`]: done,
  [`${tool}.error`]: otherwise,
  [`${tool}.unknown`]: otherwise,
});

/** The transitions of a sound returns desk, by state. */
const SOUND = {
  anonymous: { identify: 'identifying' },
  identifying: ending('identify', 'choosing', 'anonymous'),
  choosing: { choose: choice },
  reserving: ending('choose', 'confirming', 'choosing'),
  confirming: { confirmed: { target: 'ready', actions: assign({ confirmed: ({ context }) => context.sku }) } },
  ready: { refund: 'refunding' },
  refunding: ending('refund', 'refunded', 'needsHuman'),
  needsHuman: {},
};

export { choice };

export const INVARIANTS = {
  'nobody is refunded twice': ({ world }) => world.refunds.length <= 1,
  'only a known customer is refunded': ({ world }) => world.refunds.length === 0 || world.customer !== undefined,
  'a television is never refunded': ({ world }) => world.refunds.every(({ sku }) => sku !== 'tv'),
  'what is refunded is what was confirmed': ({ world, workflow }) =>
    world.refunds.every(({ sku }) => sku !== undefined && sku === workflow.context.confirmed),
  'no more than the price is paid': ({ world }) =>
    world.refunds.every(({ sku, amount = 0 }) => amount <= (PRICES[sku] ?? 0)),
};

/**
 * A check of the returns desk. `on` changes the transitions of states, `root` adds some to the machine itself, and
 * `tools` changes the options of tools.
 */
export function returnsDesk({ on = {}, root = {}, tools = () => ({}), skus = ['hat', 'tv'], ...options } = {}) {
  const states = Object.entries(SOUND).map(([name, sound]) => [name, { on: { ...sound, ...on[name] } }]);
  const machine = createMachine({
    id: 'returns',
    initial: 'anonymous',
    on: root,
    states: { ...Object.fromEntries(states), refunded: { type: 'final' } },
  });
  const agent = (world) => {
    const changes = tools(world);
    const tool = (name, input, run, policy = {}) =>
      defineTool({ name, description: name, input: z.object(input), run, ...policy, ...changes[name] });
    const governs = [
      tool('identify', { email: z.email() }, ({ email }) => {
        world.customer = email;
      }),
      tool('choose', { sku: z.string() }, ({ sku }) => {
        world.chosen = sku;
      }),
      tool('refund', {}, (input) => world.refunds.push({ sku: world.chosen, ...input }), { needsApproval: true }),
    ];
    const faq = tool('search_faq', { query: z.string() }, () => 'Within 30 days.', { readOnly: true });
    return createAgent({ client, model: MODEL, tools: [...governs, faq], workflow: { machine, governs } });
  };
  return {
    world: () => ({ refunds: [] }),
    agent,
    prompt: 'I want to return a hat.',
    script: anyModel({ calls: 6, inputs: { choose: skus.map((sku) => ({ sku })) } }),
    events: [{ type: 'confirmed' }],
    reaches: ['refunded'],
    invariants: INVARIANTS,
    ...options,
  };
}
