import { charts, toGraph, toMermaid } from 'turnchart/visualize';
import { describe, expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { hostile, player } from './chart-machines.ts';

/** The value of each `guard` in a config, at any depth. */
function guardsIn(config) {
  if (typeof config !== 'object' || config === null) return [];
  return Object.entries(config).flatMap(([key, value]) => (key === 'guard' ? [value] : guardsIn(value)));
}

describe.each(Object.entries(charts))('%s', (id, machine) => {
  test('has each state and guard of its machine, and a key of its own for each transition', () => {
    const graph = toGraph(id);
    expect(graph.id).toBe(id);
    expect(graph.states.map((state) => state.id)).toEqual([...machine.idMap.keys()]);
    expect(graph.transitions.flatMap(({ guard }) => guard ?? []).sort()).toEqual(guardsIn(machine.config).sort());
    expect(new Set(graph.transitions.map(({ key }) => key)).size).toBe(graph.transitions.length);
  });

  test('has each state and guard in Mermaid', () => {
    const mermaid = toMermaid(id);
    for (const { key } of machine.idMap.values()) expect(mermaid).toContain(`state "${key}" as`);
    for (const guard of guardsIn(machine.config)) expect(mermaid).toContain(`[${guard}]`);
  });
});

test("a host's parallel, history, delayed and inline parts are named", () => {
  const { states, transitions } = toGraph(player);
  expect(states).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ id: 'player.on', type: 'parallel', entry: [], exit: [] }),
      expect.objectContaining({ id: 'player.on.track.last', history: 'deep' }),
      expect.objectContaining({ id: 'player.on.track.loading', invokes: ['inline'] }),
    ]),
  );
  const expected = [
    { trigger: 'power', guard: 'hasPower && !(isHot || isLocked)' },
    { trigger: 'resume', guard: 'inline' },
    { trigger: 'play', guard: 'in({"on":{"volume":"quiet"}})' },
    { trigger: '*', guard: 'isLouderThan' },
    { trigger: 'party', targets: ['player.on.track.playing', 'player.on.volume.loud'] },
    { trigger: 'after 60000 ms', targets: ['player.asleep'] },
    { trigger: 'after fade' },
    { trigger: 'error: inline', targets: ['player.broken'] },
    { trigger: 'seek', actions: ['assign'] },
    { trigger: 'default', source: 'player.on.track.last', targets: ['player.on.track.paused'] },
  ];
  expect(transitions).toEqual(expect.arrayContaining(expected.map((each) => expect.objectContaining(each))));
});

test('a state lists the actors that it spawns', () => {
  expect(toGraph('exchange').states.find(({ key }) => key === 'calling').spawns).toEqual(['llmCall', 'toolExecution']);
});

test('Mermaid gets one arrow for the transitions between two states, in their order', () => {
  const door = createMachine({
    id: 'door',
    initial: 'shut',
    states: {
      shut: {
        always: [
          { guard: 'hasKey', target: 'open' },
          { guard: 'isForced', target: 'open', actions: 'ring' },
        ],
        on: { knock: {} },
      },
      open: { type: 'final' },
    },
  });
  expect(toMermaid(door)).toBe(`stateDiagram-v2
  state "door" as s0 {
    state "shut" as s1
    s1 : knock
    state "open" as s2
    s2 --> [*]
    [*] --> s1
  }
  s1 --> s2 : 1. [hasKey]<br>2. [isForced] / ring
`);
});

test('no name can add a statement, a directive or markup to Mermaid', () => {
  const mermaid = toMermaid(hostile);
  expect(mermaid).not.toMatch(/<(?!br>)|%%|direction\s|\[\[|\0/);
  expect(mermaid.match(/-->/g)).toHaveLength(3);
});

test('an unknown id, or an actor in place of its machine, is refused with the mend', () => {
  for (const id of ['exchnage', 'constructor']) {
    expect(() => toGraph(id)).toThrow(
      `no chart "${id}". Choose one of: conversation, exchange, llmCall, toolExecution.`,
    );
  }
  expect(() => toGraph(createActor(player))).toThrow('pass `actor.logic`');
});
