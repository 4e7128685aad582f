import { gate } from '../../src/testing/index.ts';
import { refusedBlock } from '../../src/testing/model/api-moves.ts';
import { activeExchanges } from '../../src/testing/model/world.ts';

const HTTP_ERRORS = {
  'api.overloaded': { status: 529 },
  'api.longWait': { status: 429, headers: { 'retry-after': '259200' } },
  'api.rejected': { status: 403 },
  // By these figures no cut would help. What the mender cuts depends on sizes, which the model does not know.
  'api.tooLong': { status: 400, message: 'input and max_tokens exceed context limit: 900 + 200000 > 200000' },
  'api.threadLost': { status: 404, errorCode: 'thread_not_found' },
};

/** The fake API's script for a path. Each of the API's moves waits behind a gate, which `gates` has by step. */
export function scriptFor({ start, steps }) {
  const gates = new Map();
  const requests = [];
  let { world } = start;
  for (const step of [start, ...steps]) {
    if (step.move?.type.startsWith('api.') && step.move.type !== 'api.stall') {
      gates.set(step, gate());
      requests.at(-1).push({ ...step.move, gate: gates.get(step), error: errorFor(step.move, world) });
    }
    for (const effect of step.step.began) if (effect === 'request') requests.push([]);
    world = step.world;
  }
  return { gates, script: requests.map(responseFor) };
}

function errorFor({ type }, { tree }) {
  if (type !== 'api.badBlock') return HTTP_ERRORS[type];
  const [message, block] = refusedBlock(activeExchanges(tree)[0].snapshot.context.ledger.messages);
  return { status: 400, message: `messages.${message}.content.${block}: Input is not allowed here` };
}

function responseFor([first, ...rest]) {
  if (!first) return { before: gate(), content: [] };
  if (first.error) return { before: first.gate, ...first.error };
  const last = rest.at(-1);
  const content = [first.blocks, ...rest.map(partsOf), last?.stop ? [] : [gate()]].flat();
  const usage = last?.type === 'api.toolsFillContext' ? { input_tokens: 1_000_000 } : {};
  return { before: first.gate, content, stop: last?.stop, usage };
}

function partsOf({ type, gate, blocks }) {
  if (type === 'api.disconnect') return [gate, { fault: 'disconnect' }];
  // The fake signs a summary that it is given as text. All text is JSON, for the agents that have an output schema.
  return [gate, ...blocks.map((block) => (block.type === 'text' || block.type === 'compaction' ? '{}' : block))];
}
