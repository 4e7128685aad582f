import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { INVARIANTS } from '../../src/testing/explore/invariants.ts';
import { nameOf } from '../../src/testing/report/chart-parts.ts';
import { CHARTS } from './charts.ts';
import { FAULTS } from './faults.ts';
import { DEEP, QUICK } from './scenarios.ts';

/** More would wait for the largest configuration. */
const MAX_PROCESSES = 4;

const number = (value, width = 0) => value.toLocaleString('en-US').padStart(width);
const row = (name, ...cells) => console.log(name.padEnd(28) + cells.map((cell) => number(cell, 13)).join(''));
const sum = (values) => values.reduce((total, value) => total + value, 0);

// The long ones first, so that the processes end together.
const jobs = [...DEEP, ...QUICK, ...FAULTS].map(({ name }) => name);
const found = new Map();

/** Does jobs in a process of its own until none is left. Gives the CPU time that they took. */
async function work() {
  const child = fork(new URL('check-job.ts', import.meta.url));
  const died = new Promise((_, reject) =>
    child.on('exit', (code) => code === 0 || reject(new Error(`A process of the check ended with ${code}.`))),
  );
  let cpuMs = 0;
  for (let name = jobs.shift(); name; name = jobs.shift()) {
    child.send(name);
    found.set(name, await Promise.race([died, new Promise((resolve) => child.once('message', resolve))]));
    ({ cpuMs } = found.get(name));
  }
  child.disconnect();
  return cpuMs;
}

const cpuMs = sum(await Promise.all(Array.from({ length: Math.min(availableParallelism(), MAX_PROCESSES) }, work)));
const failures = [...found].flatMap(([name, { failure }]) => (failure ? `${name}: ${failure}` : []));
const passed = (list) => list.map(({ name }) => ({ name, ...found.get(name) })).filter(({ failure }) => !failure);
const totalsOf = (list) => [0, 1, 2].map((at) => sum(passed(list).map(({ counts }) => counts[at])));
const scenarios = passed([...QUICK, ...DEEP]);

row('Configuration and bounds', 'states', 'moves', 'live paths');
for (const { name, counts, bounds } of scenarios) {
  row(name, ...counts);
  console.log(bounds.join('\n'));
}
row(`The ${QUICK.length} quick ones`, ...totalsOf(QUICK));
row('Total', ...totalsOf([...QUICK, ...DEEP]));

console.log();
row('Taken by the live agent', 'states', 'transitions');
const isTaken = (part) => scenarios.some(({ untaken }) => !untaken.includes(nameOf(part)));
const share = (parts) => `${parts.filter(isTaken).length}/${parts.length}`;
for (const { id, states, transitions } of CHARTS) row(id, share(states), share(transitions));
const transitions = CHARTS.flatMap((chart) => chart.transitions);
const percent = Math.floor((100 * transitions.filter(isTaken).length) / transitions.length);
console.log(`Transition coverage: ${percent}% (${share(transitions)})`);
const untaken = [...CHARTS.flatMap(({ states }) => states), ...transitions].filter((part) => !isTaken(part));
if (untaken.length > 0) failures.push(`No path takes:\n  ${untaken.map(nameOf).join('\n  ')}`);

console.log(`\n${FAULTS.length} planted faults, each with its shortest trace`);
for (const { name, trace } of passed(FAULTS)) console.log(`  ${name}: ${trace.join(', ')}`);

for (const failure of failures) console.log(`\nFAILED ${failure}`);
if (failures.length > 0) process.exitCode = 1;
const time = `${process.uptime().toFixed(0)} s (${(cpuMs / 1000).toFixed(0)} s of CPU)`;
const verdict = failures.length > 0 ? 'Failed' : `${Object.keys(INVARIANTS).length} invariants hold`;
console.log(
  `\n${verdict}. The state key was audited on ${number(sum(scenarios.map(({ audited }) => audited)))} merges. ${time}`,
);
