import { appendFileSync } from 'node:fs';
import type Anthropic from '@anthropic-ai/sdk';
import { type FakeRequest, fakeApi, type Part } from 'turnchart/testing';

/**
 * A scripted model, so that the example needs no key. For the real one, use `new Anthropic()`.
 * It writes each request that it answers to `log`, where you can see that the history only ever grows.
 */
export function scriptedModel(log: string): Anthropic {
  return fakeApi((request) => {
    const { system, tools, history, offered, deferred, guidance } = request;
    appendFileSync(log, `${JSON.stringify({ offered, deferred, guidance, system, tools, history })}\n`);
    return [{ thinking: `I am told: ${guidance}` }, ...reply(request)];
  }).client;
}

function reply({ history, offered, deferred }: FakeRequest): Part[] {
  const results = history
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .flatMap((block) => (block.type === 'tool_result' ? [block.content] : []))
    .map((content) => (Array.isArray(content) ? content.map((part) => 'text' in part && part.text).join('') : content));
  const [, answer = '', latest, forecast] = results;
  const tool = offered.find((name) => name === `rainfall_${answer.trim().toLowerCase()}`) ?? 'rainfall_lisbon';

  if (offered.includes('write_plan')) {
    const found = deferred.filter((name) => name.startsWith('rainfall_'));
    return [
      { serverTool: 'tool_search_tool_regex', input: { pattern: '^rainfall_' }, result: found },
      { tool: 'write_plan', input: { steps: ['Choose a city', 'Get its rainfall', 'Forecast', 'Publish'] } },
    ];
  }
  if (offered.includes('ask_user')) return [{ tool: 'ask_user', input: { question: 'Which capital do you mean?' } }];
  if (!latest) return [{ tool, input: { year: 2026 } }];
  if (!forecast) return [{ tool: 'forecast', input: { latest: Number(latest) } }];
  const finding = `The index ${tool} goes from ${latest} to ${JSON.parse(forecast).nextYear} next year.`;
  return offered.includes('publish') ? [{ tool: 'publish', input: { finding } }] : [`I published this: ${finding}`];
}
