// Every interleaving of two processes that play the ownership chart on one conversation, whose one call must run at
// most once. The clock is a move like any other, so a process can be late by any amount at any step.
import { expect, test } from 'vitest';
import { initialTransition, transition } from 'xstate';
import { ownershipMachine } from '../../src/store/owner/ownership.ts';

const RULES = { fencesByLength: true, honoursLease: true, keepsLateResult: true };

const statusOf = (log) => (log.includes('ended') ? 'idle' : log.at(-1) === 'suspended' ? 'suspended' : 'running');
const hasAnswer = (log) => log.includes('result') || log.includes('unknown');

function send(process, event, visited) {
  const from = ownershipMachine.resolveState({ value: process.chart, context: { intent: process.intent } });
  process.chart = transition(ownershipMachine, from, event)[0].value;
  visited.add(process.chart.watching ?? process.chart);
}

/** What process `me` can do next. Each move is one store call, or one effect. */
function movesOf(world, me, rules, visited) {
  const { log } = world;
  const process = world.processes[me];
  const append = (record, ifLapsed = false) => {
    if (rules.fencesByLength && process.log.length !== log.length) return false;
    if (rules.honoursLease && ifLapsed && world.isLeased) return false;
    log.push(record);
    process.log = [...process.log, record];
    world.isLeased = statusOf(log) === 'running';
    return true;
  };
  const write = (record) => {
    const isWritten = append(record);
    if (!isWritten || !world.isLeased) process.work = 'gone';
    return isWritten;
  };
  if (process.work === 'gone' || process.work === 'dead') return {};
  const always = { die: () => Object.assign(process, { work: 'dead' }) };

  if (process.chart.watching) {
    const see = (isLeased) => () => {
      process.log = [...log];
      send(process, { type: 'seen', status: statusOf(log), isLeased }, visited);
    };
    // The first look at a log does not ask about the lease.
    return {
      ...always,
      poll: see(world.isLeased),
      load: see(false),
      wait: () => send(process, { type: 'waitedOneLease' }, visited),
    };
  }
  if (process.chart === 'claiming') {
    const claim = () => {
      const wasLeased = world.isLeased;
      const isWon = append('claimed', process.intent !== 'takeOver');
      world.wasStolen ||= isWon && wasLeased && process.intent !== 'takeOver';
      send(process, { type: isWon ? 'claimWon' : 'claimRefused' }, visited);
    };
    return { ...always, claim };
  }
  if (process.chart !== 'owner') return {};

  always.renew = () => (world.isLeased ||= process.log.length === log.length);
  if (process.work === 'cleared') {
    return { ...always, run: () => Object.assign(process, { work: 'finished', runs: process.runs + 1 }) };
  }
  if (process.work === 'finished') {
    const store = () => {
      process.work = 'idle';
      if (!write('result') && rules.keepsLateResult) world.inbox = true;
    };
    return { ...always, store };
  }
  if (hasAnswer(process.log)) return { ...always, end: () => write('ended') };
  if (process.log.includes('started')) return { ...always, answer: () => write(world.inbox ? 'result' : 'unknown') };
  const start = () => write('started') && Object.assign(process, { work: 'cleared' });
  return { ...always, start, suspend: () => write('suspended') };
}

function breachIn({ log, inbox, processes, wasStolen }) {
  const count = (...records) => log.filter((record) => records.includes(record)).length;
  if (processes[0].runs + processes[1].runs > 1) return 'the effect is repeated';
  if (count('result', 'unknown') > 1 || count('ended') > 1) return 'the log has two writers';
  if (wasStolen) return 'a lease that holds is taken';
  if (processes.some(({ intent, chart }) => intent === 'follow' && chart === 'owner')) return 'a follower runs';
  const hasLeft = processes.some(({ runs, work }) => runs > 0 && work === 'gone');
  return hasLeft && !inbox && !log.includes('result') ? "a living process's result is lost" : undefined;
}

function explore(intents, rules, visited = new Set()) {
  const processes = intents.map((intent) => {
    const chart = intent === 'start' ? 'owner' : initialTransition(ownershipMachine, intent)[0].value;
    return { intent, chart, log: ['begun'], work: 'idle', runs: 0 };
  });
  const first = JSON.stringify({ log: ['begun'], isLeased: true, inbox: false, wasStolen: false, processes });
  const next = new Map([[first, []]]);
  const breaches = new Set();
  for (const [key, successors] of next) {
    const breach = breachIn(JSON.parse(key));
    if (breach) {
      breaches.add(breach);
      continue;
    }
    const worlds = [{ ...JSON.parse(key), isLeased: false }];
    for (const me of [0, 1]) {
      for (const name of Object.keys(movesOf(JSON.parse(key), me, rules, visited))) {
        worlds.push(JSON.parse(key));
        movesOf(worlds.at(-1), me, rules, visited)[name]();
      }
    }
    for (const successor of worlds.map((world) => JSON.stringify(world))) {
      successors.push(successor);
      if (!next.has(successor)) next.set(successor, []);
    }
  }
  return { breaches: [...breaches], next };
}

/** The states in which a living process means to run the Exchange and has not been deposed, and yet no path leads to its end. */
function stuckStates(next) {
  const canEnd = new Set([...next.keys()].filter((key) => JSON.parse(key).log.includes('ended')));
  for (let size = -1; size < canEnd.size; ) {
    size = canEnd.size;
    for (const [key, successors] of next) if (successors.some((each) => canEnd.has(each))) canEnd.add(key);
  }
  const hasWilling = ({ log, processes }) =>
    processes.some(
      (each) =>
        each.intent !== 'follow' &&
        !['dead', 'gone'].includes(each.work) &&
        (each.chart !== 'owner' || each.log.length === log.length),
    );
  return [...next.keys()].filter((key) => !canEnd.has(key) && hasWilling(JSON.parse(key)));
}

const PAIRS = [
  ['start', 'resume'],
  ['start', 'follow'],
  ['start', 'takeOver'],
  ['resume', 'resume'],
  ['resume', 'stop'],
  ['resume', 'takeOver'],
];

test('however late either process is, no effect is repeated, no lease stolen, no result lost and nobody stuck', () => {
  const visited = new Set();
  for (const intents of PAIRS) {
    const { breaches, next } = explore(intents, RULES, visited);
    expect([breaches, stuckStates(next)], intents.join(' and ')).toEqual([[], []]);
  }
  expect([...visited].sort()).toEqual(['claiming', 'following', 'over', 'owner', 'ownerLost', 'ownerless']);
});

test.each([
  ['fencesByLength', 'the effect is repeated'],
  ['honoursLease', 'a lease that holds is taken'],
  ['keepsLateResult', "a living process's result is lost"],
])('without the rule %s, %s', (rule, breach) => {
  expect(explore(['start', 'resume'], { ...RULES, [rule]: false }).breaches).toContain(breach);
});
