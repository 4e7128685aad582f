import { INVARIANTS } from '../../src/testing/model/invariants.ts';
import { coveringRuns } from '../../src/testing/model/paths.ts';
import { search } from '../../src/testing/model/search.ts';
import { Tally } from '../../src/testing/report.ts';
import { auditKey } from './audit.ts';
import { CHARTS } from './charts.ts';
import { catchFault, FAULTS } from './faults.ts';
import { play } from './play.ts';
import { DEEP, modelFor, QUICK } from './scenarios.ts';

const number = (value, width = 0) => value.toLocaleString('en-US').padStart(width);
const row = (name, ...cells) => console.log(name.padEnd(28) + cells.map((cell) => number(cell, 13)).join(''));

function fail(message) {
  console.log(`\nFAILED ${message}\n`);
  process.exitCode = 1;
}

function boundsOf({ tools = [], hooks = [], options = {}, host, ...scenario }, { bounds }) {
  const features = [
    ...Object.entries(options).map(([name, value]) => `${name} ${JSON.stringify(value)}`),
    ...hooks,
    scenario.hasOutput && 'output',
    scenario.hasStopWhen && 'stopWhen',
    scenario.approver && `approver ${scenario.approver}`,
    scenario.isStored && 'a store',
    scenario.restores && 'snapshots',
  ];
  const lists = {
    agent: features.filter(Boolean),
    model: tools.length > 0 ? [`${bounds.turns} turn(s) of ${bounds.calls} call(s) to ${bounds.tools ?? tools}`] : [],
    API: [...bounds.replies, ...bounds.failures],
    host,
    'right behind': scenario.followers?.map(({ type }) => type) ?? [],
    'at most': Object.entries(bounds.times).flatMap(([kind, times]) => (times < Infinity ? `${times} × ${kind}` : [])),
  };
  return Object.entries(lists).flatMap(([label, list]) => (list.length > 0 ? `    ${label}: ${list.join(', ')}` : []));
}

const taken = new Tally();
const totals = [0, 0, 0];
let audited = 0;

row('Configuration and bounds', 'states', 'moves', 'live paths');
for (const scenario of [...QUICK, ...DEEP]) {
  try {
    const model = modelFor(scenario);
    const graph = search(model);
    const runs = coveringRuns(model, graph);
    for (const run of runs) await play(scenario, run, taken);
    if (QUICK.includes(scenario)) audited += auditKey(model);
    const counts = [graph.vertices.length, graph.moves, runs.length];
    for (const [at, count] of counts.entries()) totals[at] += count;
    row(scenario.name, ...counts);
    console.log(boundsOf(scenario, model).join('\n'));
  } catch (error) {
    fail(`${scenario.name}: ${error.message}`);
  }
}
row('Total', ...totals);

console.log();
row('Taken by the live agent', 'states', 'transitions');
for (const { id, states, transitions } of CHARTS) {
  const share = (parts) => `${parts.filter((part) => taken.has(part)).length}/${parts.length}`;
  row(id, share(states), share(transitions));
}
const transitions = CHARTS.flatMap((chart) => chart.transitions);
const untaken = CHARTS.flatMap(({ machine }) => taken.report(machine, true).untaken);
const covered = transitions.filter((part) => taken.has(part)).length;
console.log(
  `Transition coverage: ${Math.floor((100 * covered) / transitions.length)}% (${covered}/${transitions.length})`,
);
if (untaken.length > 0) fail(`No path takes:\n  ${untaken.join('\n  ')}`);

console.log('\nPlanted faults, each with its shortest trace');
for (const fault of FAULTS) {
  const caught = catchFault(fault);
  if (caught?.invariant === INVARIANTS[fault.breaks]) console.log(`  ${fault.name}: ${caught.trace.join(', ')}`);
  else fail(`${fault.name} should break "${INVARIANTS[fault.breaks]}". ${caught?.message ?? 'It broke nothing.'}`);
}

const { user, system } = process.cpuUsage();
const time = `${process.uptime().toFixed(0)} s (${((user + system) / 1e6).toFixed(0)} s of CPU)`;
const verdict = process.exitCode ? 'Failed' : `${Object.keys(INVARIANTS).length} invariants hold`;
console.log(`\n${verdict}. The state key was audited on ${number(audited)} merges. ${time}`);
