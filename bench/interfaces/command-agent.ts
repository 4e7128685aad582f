// The module that `turnchart run --agent` loads. Its host, `harness/command.ts`, checks the work from what it is told.
import { createAgent } from 'turnchart';
import { Endpoint } from '../cell/endpoint.ts';
import { scriptOf, type Workload } from '../cell/workload.ts';
import { optionsFor } from '../contenders/turnchart.ts';

const workload: Workload = JSON.parse(process.env.WORKLOAD ?? '');
const script = scriptOf(workload);
const { fetch } = new Endpoint(script, undefined);

export default createAgent(
  optionsFor({
    fetch,
    runTool: async ({ id }) => script.results[id] as string,
    thread: workload.thread ?? false,
    readOnly: false,
  }),
);
