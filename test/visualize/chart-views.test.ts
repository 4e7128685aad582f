import { toGraph, toSvg } from 'turnchart/visualize';
import { describe, expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { player } from './chart-machines.ts';
import { arrowsIn, readPicture } from './chart-picture.ts';

const order = createMachine({
  id: 'order',
  initial: 'cart',
  states: {
    cart: { description: 'The customer picks.', tags: 'open', on: { add: { actions: 'keep' }, buy: 'paying' } },
    paying: {
      initial: 'card',
      onDone: 'routing',
      states: {
        card: { invoke: { src: 'bank', onDone: 'confirming' }, on: { back: '#order.cart' } },
        confirming: { on: { back: '#order.cart', confirm: 'paid' } },
        paid: { type: 'final' },
      },
    },
    routing: {
      always: [
        { guard: 'needsStockCheck', target: 'counting' },
        { guard: 'isSoldOut', target: 'refunded' },
        { guard: 'isFraud', target: 'refunded' },
        { target: 'shipped' },
      ],
    },
    counting: { on: { counted: 'routing' } },
    shipped: { type: 'final' },
    refunded: { type: 'final' },
  },
});
const stateIn = (svg, key) => readPicture(svg).states.find(({ id }) => id === `order.${key}`);

describe('depth', () => {
  test('makes one box of a state, with the actors of all that is inside', async () => {
    const svg = await toSvg(order, { depth: 1 });
    expect(stateIn(svg, 'paying.card')).toBeUndefined();
    expect(stateIn(svg, 'paying')).toMatchObject({
      text: 'paying invokes bank 3 states inside',
      tooltip: expect.stringContaining('inside: card, confirming, paid'),
    });
  });

  test('merges the transitions that leave the box alike, and each is still found by its key', async () => {
    const svg = await toSvg(order, { depth: 1 });
    expect(arrowsIn(svg)['paying → cart']).toBe('back');
    const keys = toGraph(order).transitions.flatMap(({ key, event }) => (event === 'back' ? key : []));
    expect(readPicture(svg).edges.map((edge) => edge.keys)).toContainEqual(keys);
  });

  test('changes nothing if no state is deeper', async () => {
    expect(await toSvg(order, { depth: 2 })).toBe(await toSvg(order));
  });
});

describe('overview', () => {
  test('moves the guards of a decision to the arrows through it, and leaves out its detours', async () => {
    expect(arrowsIn(await toSvg(order, { depth: 1, overview: true }))).toEqual({
      'cart → paying': 'buy',
      'paying → cart': 'back',
      'paying → refunded': 'done via routing [isSoldOut] [isFraud]',
      'paying → shipped': 'done',
    });
  });

  test('shows a description where the full picture has tags and handlers, and both have all of it in a tooltip', async () => {
    const [brief, full] = [
      stateIn(await toSvg(order, { overview: true }), 'cart'),
      stateIn(await toSvg(order), 'cart'),
    ];
    expect([brief.text, full.text]).toEqual(['cart The customer picks.', 'cart #open add']);
    for (const { tooltip } of [brief, full]) expect(tooltip).toBe('order.cart\nThe customer picks.\ntags: open');
  });

  test('cuts a long description short, even one with no spaces', async () => {
    for (const description of ['word '.repeat(500), 'x'.repeat(2500)]) {
      const machine = createMachine({ id: 'order', initial: 'cart', states: { cart: { description } } });
      const { text, box } = stateIn(await toSvg(machine, { overview: true }), 'cart');
      expect(text).toMatch(/…$/);
      expect(Math.max(box.width, box.height)).toBeLessThan(250);
    }
  });

  test('keeps an event that enters a state at another place than its initial one', async () => {
    const arrows = arrowsIn(await toSvg(player, { depth: 2, overview: true }));
    expect(arrows).toMatchObject({ 'off → track': 'resume [inline] party', 'off → volume': 'party' });
  });

  test('keeps an arrow through a decision that the parent state also leads to', async () => {
    const machine = createMachine({
      id: 'order',
      initial: 'cart',
      on: { restart: '.routing' },
      states: {
        cart: { on: { buy: 'routing' } },
        routing: { always: [{ guard: 'isPaid', target: 'shipped' }, { target: 'cart' }] },
        shipped: { type: 'final' },
      },
    });
    expect(arrowsIn(await toSvg(machine, { overview: true }))).toEqual({
      'cart → shipped': 'buy via routing [isPaid]',
    });
  });
});

test.each([
  [{ dept: 1 }, '"dept"'],
  [{ depth: 0 }, 'at depth'],
  [{ overview: 'yes' }, 'at overview'],
  [{ highlight: ['isSoldOut', 'payng'] }, 'no state or guard "payng"'],
])('the options %j are refused', async (options, cause) => {
  await expect(toSvg(order, options)).rejects.toThrow(cause);
});
