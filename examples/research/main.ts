import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { createResearcher } from './agent.ts';
import { scriptedModel } from './model.ts';
import { ask, runJob } from './outside.ts';

const { values: flags } = parseArgs({
  options: {
    folder: { type: 'string' },
    'user-ms': { type: 'string', default: '1000' },
    'job-ms': { type: 'string', default: '5000' },
  },
});
const folder = flags.folder ?? (await mkdtemp(join(tmpdir(), 'turnchart-research-')));
console.log(`Kill this process at any time, and go on with: npm run example:research -- --folder ${folder}\n`);

const mcp = new Client({ name: 'turnchart-research', version: '1.0.0' });
const args = ['--import', import.meta.resolve('tsx'), fileURLToPath(new URL('server.ts', import.meta.url))];

try {
  await mcp.connect(new StdioClientTransport({ command: process.execPath, args }));
  const agent = await createResearcher(scriptedModel(join(folder, 'requests.jsonl')), mcp, folder);

  // This is the only process, so it need not wait for the lease of the one that was killed.
  const exchange = (await agent.load('rain')).exchangeId
    ? agent.resume('rain', { takeOver: true })
    : agent.start('Will it rain more in the capital next year?', { conversationId: 'rain' });

  exchange.on('server_tool_call', ({ name }) => console.log(`${name}: called`));
  exchange.on('tool_end', ({ name, outcome }) => console.log(`${name}: ${outcome}`));
  // A resumed Exchange asks again for each result that it still lacks, with the same `toolCallId`.
  exchange.on('result_request', async ({ toolCallId, name, input }) => {
    const output =
      name === 'ask_user'
        ? await ask((input as { question: string }).question, Number(flags['user-ms']))
        : await runJob(folder, toolCallId, (input as { latest: number }).latest, Number(flags['job-ms']));
    await exchange.provideResult(toolCallId, { output });
  });
  console.log(`\n${(await exchange.result).text}`);
} finally {
  await mcp.close();
}
