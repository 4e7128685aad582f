import { join } from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../../src/temporal/index.ts';
import { openStore } from './open-store.ts';
import { refundAgent } from './refund-agent.ts';
import { TWO_EXCHANGES } from './scripts.ts';
import { witnessedAgent } from './witness.ts';

const [address, url, folder, workload] = process.argv.slice(2);
Runtime.install({ logger: new DefaultLogger('ERROR') });
const store = await openStore(url);
function agent(id) {
  if (workload === 'refund') return refundAgent(join(folder, id));
  return witnessedAgent(join(folder, id), store, TWO_EXCHANGES, 100, { leaseMs: 5000 });
}
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'agents',
  workflowBundle: { codePath: join(folder, 'bundle.js') },
  activities: createActivities({ store, agent }),
  maxConcurrentActivityTaskExecutions: 20,
  stickyQueueScheduleToStartTimeout: '2s',
});
await worker.run();
