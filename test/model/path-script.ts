import { gate } from '../../src/testing/index.ts';

const HTTP_ERRORS = {
  'api.overloaded': { status: 529 },
  'api.longWait': { status: 429, headers: { 'retry-after': '259200' } },
  'api.rejected': { status: 403 },
  'api.tooLong': { status: 400, message: 'prompt is too long' },
  'api.threadLost': { status: 404, errorCode: 'thread_not_found' },
};

/** The fake API's script for a path. Each of the API's moves waits behind a gate, which `gates` has by step. */
export function scriptFor({ start, steps }) {
  const gates = new Map();
  const requests = [];
  for (const step of [start, ...steps]) {
    if (step.move?.type.startsWith('api.') && step.move.type !== 'api.stall') {
      gates.set(step, gate());
      requests.at(-1).push({ ...step.move, gate: gates.get(step) });
    }
    for (const effect of step.step.began) if (effect === 'request') requests.push([]);
  }
  return { gates, script: requests.map(responseFor) };
}

function responseFor([first, ...rest]) {
  if (!first) return { before: gate(), content: [] };
  if (first.type in HTTP_ERRORS) return { before: first.gate, ...HTTP_ERRORS[first.type] };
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
