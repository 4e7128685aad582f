// A host that imports nothing of turnchart. Any language that can start a process and read lines can do the same.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const pathTo = (relative) => fileURLToPath(new URL(relative, import.meta.url));

// In your project, this is: turnchart run --agent ./agent.ts --json-stream
const command = [pathTo('../../dist/src/cli/main.js'), 'run', '--agent', pathTo('agent.ts'), '--json-stream'];
const agent = spawn(process.execPath, command, { stdio: ['pipe', 'pipe', 'inherit'] });
agent.on('exit', (code) => {
  process.exitCode = code ?? 1;
});

const send = (line) => agent.stdin.write(`${JSON.stringify(line)}\n`);
const prompts = ['The cache is stuck.', 'And the database?'];
let reply = '';

function sendNextPrompt() {
  const content = prompts.shift();
  if (content === undefined) return agent.stdin.end();
  console.log(`> ${content}`);
  send({ type: 'message', msg_id: crypto.randomUUID(), content });
}

for await (const text of createInterface({ input: agent.stdout })) {
  const line = JSON.parse(text);
  switch (line.type) {
    case 'ready':
      sendNextPrompt();
      break;
    case 'text_delta':
      reply += line.text;
      break;
    case 'llm_call_end':
      if (reply && !line.discarded) console.log(reply);
      reply = '';
      break;
    case 'tool_request':
      if (line.tool.args.service === 'cache') send({ type: 'tool_approve', call_id: line.call_id, scope: 'once' });
      else send({ type: 'tool_deny', call_id: line.call_id, reason: 'Only the cache may be restarted.' });
      break;
    case 'tool_result':
      console.log(`  ${line.tool_name}: ${line.output}`);
      break;
    case 'tool_cancelled':
      console.log(`  ${line.tool_name}: ${line.reason}`);
      break;
    case 'info':
      console.log(`  ${line.message}`);
      break;
    case 'error':
      console.error(`  ${line.error.code}: ${line.error.message}`);
      break;
    case 'stream_end':
      console.log(`[${line.stop_reason} after ${line.turns} turns]\n`);
      sendNextPrompt();
      break;
  }
}
