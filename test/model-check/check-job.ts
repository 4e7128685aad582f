import { INVARIANTS } from '../../src/testing/explore/invariants.ts';
import { coveringRuns } from '../../src/testing/explore/paths.ts';
import { verify } from '../../src/testing/explore/verify.ts';
import { Tally } from '../../src/testing/report/report.ts';
import { auditKey } from './audit.ts';
import { CHARTS } from './charts.ts';
import { catchFault, FAULTS } from './faults.ts';
import { play } from './play.ts';
import { modelFor, QUICK, scenarioNamed } from './scenarios.ts';

// A process of `check.ts`. It is sent the name of a configuration or of a fault, and answers with what it found.

function boundsOf({ tools = [], hooks = [], options = {}, host, ...scenario }, { bounds }) {
  const features = [
    ...Object.entries(options).map(([name, value]) => `${name} ${JSON.stringify(value)}`),
    ...hooks,
    scenario.governs && `a workflow over ${scenario.governs}`,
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

async function checkScenario(scenario) {
  const model = modelFor(scenario);
  const graph = verify(model);
  const runs = coveringRuns(model, graph);
  const taken = new Tally();
  for (const run of runs) await play(scenario, run, taken);
  return {
    counts: [graph.vertices.length, graph.moves, runs.length],
    bounds: boundsOf(scenario, model),
    audited: QUICK.includes(scenario) ? auditKey(model) : 0,
    untaken: CHARTS.flatMap(({ machine }) => taken.report(machine, true).untaken),
  };
}

function checkFault(fault) {
  const caught = catchFault(fault);
  if (caught?.invariant === INVARIANTS[fault.breaks]) return { trace: caught.trace };
  return { failure: `It should break "${INVARIANTS[fault.breaks]}". ${caught?.message ?? 'It broke nothing.'}` };
}

process.on('message', async (name) => {
  const fault = FAULTS.find((each) => each.name === name);
  const found = fault
    ? checkFault(fault)
    : await checkScenario(scenarioNamed(name)).catch(({ message }) => ({ failure: message }));
  const { user, system } = process.cpuUsage();
  process.send({ ...found, cpuMs: (user + system) / 1000 });
});
