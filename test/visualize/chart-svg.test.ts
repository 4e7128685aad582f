import { readFile } from 'node:fs/promises';
import fc from 'fast-check';
import { charts, toGraph, toSvg } from 'turnchart/visualize';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { PICTURES } from '../../scripts/pictures.ts';
import { transitionKey } from '../../visualize/chart/transition-key.ts';
import { hostile, player } from './chart-machines.ts';
import { arrowsIn, collisionsIn, flawsIn, readPicture } from './chart-picture.ts';

const README_WIDTH = 830;

test.each(Object.entries({ ...charts, player }))(
  'the picture of %s shows every state, guard and arrow, and nothing collides',
  async (_, machine) => {
    expect(flawsIn(await toSvg(machine), toGraph(machine))).toEqual([]);
  },
);

test('a machine of any shape is drawn whole, folded or as an overview, and nothing collides', async () => {
  const shapes = fc.record({
    parents: fc.array(fc.nat(3), { maxLength: 11, size: 'max' }),
    parallel: fc.nat(6),
    spokes: fc.nat(8),
    jumps: fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean()), { maxLength: 16, size: 'max' }),
  });
  const isDrawnWell = fc.asyncProperty(shapes, async ({ parents, parallel, spokes, jumps }) => {
    const nodes = [{ id: 'n0', states: {}, on: {}, always: [] }];
    for (const [index, choice] of parents.entries()) {
      const [node, parent] = [{ id: `n${index + 1}`, states: {}, on: {}, always: [] }, nodes[choice % nodes.length]];
      parent.states[node.id] = node;
      if (parent.id === `n${parallel}`) parent.type = 'parallel';
      else parent.initial ??= node.id;
      nodes.push(node);
    }
    for (const { states } of nodes) {
      const [hub, ...others] = Object.values(states);
      for (const spoke of others.slice(0, spokes)) {
        hub.always.push({ guard: `wants_${spoke.id}`, target: `#${spoke.id}` });
        spoke.on.back = `#${hub.id}`;
      }
    }
    for (const [index, [from, to, isBare]] of jumps.entries()) {
      const [source, target] = [nodes[from % nodes.length], `#n${to % nodes.length}`];
      if (isBare) source.always.push({ target });
      else source.on[`event${index}`] = target;
    }
    const machine = createMachine(nodes[0]);
    const svg = await toSvg(machine);
    expect(svg).not.toContain('NaN');
    expect(flawsIn(svg, toGraph(machine))).toEqual([]);
    for (const options of [{ depth: 1 }, { depth: 2, overview: true }]) {
      const partial = await toSvg(machine, options);
      expect(partial).not.toContain('NaN');
      expect(collisionsIn(partial)).toEqual([]);
    }
  });
  await fc.assert(isDrawnWell, { seed: 5, numRuns: 30 });
});

test.each(Object.entries(PICTURES))('the committed %s is what `npm run chart` draws', async (file, options) => {
  const committed = await readFile(new URL(`../../docs/images/${file}`, import.meta.url), 'utf8');
  const isFresh = committed.replaceAll('\r\n', '\n') === (await toSvg('exchange', options));
  expect(isFresh, 'It is stale: run `npm run chart`').toBe(true);
});

test("the Exchange's smallest text is 10 px or more in a README", async () => {
  const svg = await toSvg('exchange', PICTURES['exchange.svg']);
  const sizes = [...svg.matchAll(/font(?:-size)?:([\d.]+)px/g)].map(([, size]) => Number(size));
  expect(sizes).not.toEqual([]);
  expect((Math.min(...sizes) * README_WIDTH) / readPicture(svg).width).toBeGreaterThanOrEqual(10);
});

test("the README's picture has the two turns side by side, and the three main guards on the ways out", async () => {
  const svg = await toSvg('exchange', PICTURES['exchange.svg']);
  const { states, rows } = readPicture(svg);
  const [assistant, tool, ...others] = states.filter(({ isMain }) => isMain);
  expect([assistant.box.y, others]).toEqual([tool.box.y, []]);
  expect(rows.flatMap(({ isMain, text }) => (isMain ? text : [])).sort()).toEqual([
    '[isAborted]',
    '[isFinalText]',
    '[maxTurnsReached]',
  ]);
  expect(arrowsIn(svg)).toMatchObject({
    'assistantTurn → toolTurn': expect.stringContaining('[asksForTools]'),
    'toolTurn → assistantTurn': 'done',
    'assistantTurn → closing': expect.stringContaining('[isFinalText]'),
    'toolTurn → closing': expect.stringContaining('[maxTurnsReached]'),
    'running → closing': expect.stringContaining('[isAborted]'),
  });
  expect(collisionsIn(svg)).toEqual([]);
});

test('neither the names in a machine nor what is highlighted move anything', async () => {
  const reversed = (name) => [...name].reverse().join('');
  const graph = toGraph('exchange');
  const renamed = {
    id: 'other',
    states: graph.states.map((state) => ({ ...state, key: reversed(state.key) })),
    transitions: graph.transitions.map((each) => ({ ...each, guard: each.guard && reversed(each.guard) })),
  };
  const boxes = async (...args) => readPicture(await toSvg(...args)).states.map(({ box }) => box);
  for (const options of Object.values(PICTURES))
    expect(await boxes(renamed, { ...options, highlight: [] })).toEqual(await boxes(graph, options));
});

test('the transition that a running actor takes is found by its key, also after `provide`', async () => {
  const taken = [];
  const actor = createActor(
    player.provide({ guards: { hasPower: () => true, isHot: () => false, isLocked: () => false } }),
    {
      inspect: (event) => event.type === '@xstate.microstep' && taken.push(...event._transitions.map(transitionKey)),
    },
  ).start();
  actor.send({ type: 'power' });
  actor.stop();

  const { rows, edges } = readPicture(await toSvg(player));
  expect(rows.filter(({ key }) => taken.includes(key)).map(({ text }) => text)).toEqual([
    expect.stringContaining('hasPower'),
  ]);
  expect(edges.filter(({ keys }) => keys.includes(taken[0]))).toHaveLength(1);
});

test.each([{}, { overview: true }])('names stay text, with the options %j', async (options) => {
  const svg = await toSvg(hostile, options);
  const tags = new Set([...svg.matchAll(/<\/?([^\s/>]*)/g)].map(([, name]) => name));
  expect(tags).toEqual(new Set(['svg', 'style', 'g', 'title', 'rect', 'text', 'tspan', 'circle', 'path']));
  expect(svg).not.toMatch(/&(?!#\d+;)|\0|]]>/);
  const { labels, edges } = readPicture(svg);
  expect(labels[0].text).toContain('</text><script>alert(1)</script> "q" &');
  expect(edges.map(({ keys }) => keys.length)).toEqual([1, 1]);
});

test('a large machine is drawn, and one past the limit is refused', async () => {
  const ring = (size) =>
    createMachine({
      id: 'ring',
      initial: 's0',
      states: Object.fromEntries(
        Array.from({ length: size }, (_, i) => [`s${i}`, { on: { next: `s${(i + 1) % size}` } }]),
      ),
    });
  expect(flawsIn(await toSvg(ring(70)), toGraph(ring(70)))).toEqual([]);
  await expect(toSvg(ring(300))).rejects.toThrow(
    '"ring" has 301 states and 300 arrows, and a picture holds 300 of each',
  );
});

test('a label that is moved onto a state counts as a collision', async () => {
  const svg = await toSvg('llmCall');
  const { x, y } = readPicture(svg).states.at(-1).box;
  const spoilt = svg.replace(/class="plate" x=".*?" y=".*?"/, `class="plate" x="${x}" y="${y}"`);
  expect(flawsIn(spoilt, toGraph('llmCall'))).toContainEqual(expect.stringContaining('covers'));
});

test('a saved graph is drawn as its machine is', async () => {
  expect(await toSvg(JSON.parse(JSON.stringify(toGraph(player))))).toBe(await toSvg(player));
});

test.each([
  ['states[1].key', (graph) => Object.assign(graph.states[1], { key: 7 })],
  [
    '"player.off" must come once, after its parent',
    (graph) => Object.assign(graph.states[1], { parent: 'player.off' }),
  ],
  ['"nowhere", which is no state', (graph) => graph.transitions[0].targets.push('nowhere')],
])('a damaged graph is refused, naming %s', async (cause, damage) => {
  const graph = toGraph(player);
  damage(graph);
  await expect(toSvg(graph)).rejects.toThrow(cause);
});
