import { checkAgent } from 'turnchart/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { choicesOf, failure } from './check-support.ts';
import { choice, returnsDesk } from './returns-desk.ts';

const TWICE = 'nobody is refunded twice';
const CONFIRMED = 'what is refunded is what was confirmed';
const TO_REFUND = ['identify', 'choose', 'event1', 'refund'];

/** A refund that runs again after a crash, with or without a key by which the bank knows it. */
const repeatable = (hasKey) => (world) => ({
  refund: {
    idempotent: true,
    run(_, { toolCallId }) {
      if (!hasKey || !world.refunds.some(({ key }) => key === toolCallId))
        world.refunds.push({ sku: world.chosen, key: toolCallId });
    },
  },
});
const partial = (guard) => ({
  tools: () => ({ refund: { input: z.object({ amount: z.number().int().positive() }) } }),
  on: { ready: { refund: { guard, target: 'refunding' } } },
});
const changeOfMind = (target) => ({ skus: ['hat', 'scarf'], on: { ready: { choose: { ...choice, target } } } });

/** Each sound desk, and then the bugs that are one slip away from it: the slip, what breaks, and the fewest choices. */
const DESKS = {
  'the plain desk': [
    {},
    [
      'a refund whose outcome is unknown may be tried again',
      { on: { refunding: { 'refund.unknown': 'ready' } } },
      TWICE,
      [...TO_REFUND, 'crash', 'refund'],
    ],
    [
      'a refund that failed may be tried again',
      { on: { refunding: { 'refund.error': 'ready' } } },
      TWICE,
      [...TO_REFUND, 'lose', 'refund'],
    ],
    [
      'the choice has no guard',
      { on: { choosing: { choose: { ...choice, guard: undefined } } } },
      'a television is never refunded',
      TO_REFUND,
    ],
    [
      'a customer who was not found may choose',
      { on: { identifying: { 'identify.error': 'choosing' } } },
      'only a known customer is refunded',
      ['identify', 'fail', 'choose', 'event1', 'refund'],
    ],
    [
      'the choice counts before its tool has run',
      { on: { choosing: { choose: { ...choice, target: 'confirming' } } } },
      CONFIRMED,
      ['identify', 'choose', 'fail', 'event1', 'refund'],
    ],
    [
      'a second confirmation reopens a case that needs a human',
      { on: { needsHuman: { confirmed: 'ready' } } },
      TWICE,
      [...TO_REFUND, 'lose', 'event1', 'refund'],
    ],
    [
      'a confirmation counts in any state',
      { root: { confirmed: '.ready' } },
      'only a known customer is refunded',
      ['event1', 'refund'],
    ],
    [
      'the chosen item is kept in memory',
      {
        tools(world) {
          const chosen = [];
          return {
            choose: { run: ({ sku }) => chosen.push(sku) },
            refund: { run: () => world.refunds.push({ sku: chosen.at(-1) }) },
          };
        },
      },
      CONFIRMED,
      ['identify', 'choose', 'event1', 'crash', 'refund'],
    ],
    [
      'the confirmation leads nowhere',
      { on: { confirming: { confirmed: 'needsHuman' } } },
      'some path reaches refunded',
    ],
  ],
  'a desk whose refund is idempotent': [
    { tools: repeatable(true) },
    ['the bank gets no key', { tools: repeatable(false) }, TWICE, [...TO_REFUND, 'crash']],
  ],
  'a desk that lets the customer choose again': [
    { ...changeOfMind('reserving'), maxVariants: 300 },
    [
      'the new item needs no confirmation',
      changeOfMind(undefined),
      CONFIRMED,
      ['identify', 'choose', 'event1', 'choose', 'refund'],
    ],
  ],
  'a desk that refunds part of the price': [
    { ...partial(({ event }) => event.input.amount <= 20), maxVariants: 300 },
    ['the amount has no limit', partial(undefined), 'no more than the price is paid', TO_REFUND],
  ],
};

describe.each(Object.entries(DESKS))('%s', (_, [sound, ...bugs]) => {
  test('passes, and the search is exhaustive unless it is cut short', async () => {
    const report = await checkAgent(returnsDesk(sound));
    expect(report).toMatchObject({ exhaustive: !sound.maxVariants, untaken: [] });
  }, 120_000);

  test.each(bugs.map(([name, slip, invariant, choices]) => ({ name, slip, invariant, choices })))(
    'fails if $name',
    async ({ slip, invariant, choices }) => {
      const error = await failure(returnsDesk(slip));
      expect(error.invariant).toBe(invariant);
      expect(error.variant && choicesOf(error)).toEqual(choices);
    },
    120_000,
  );
});
