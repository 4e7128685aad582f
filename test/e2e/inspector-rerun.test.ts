import { memoryStore } from 'turnchart';
import { expect, test } from 'vitest';
import { resultsIn, scripted, spyTool } from '../support/agent.ts';
import { button, listed, lit, live, row, textIn } from '../visualize/page.ts';

/** A model that looks up the stock, sells a hat if there is one and orders some if not, and mails the customer. */
function shop({ history }) {
  const results = resultsIn(history).map(({ content }) => content);
  const calls = [
    { tool: 'stock' },
    { tool: results[0] === 'none' ? 'order' : 'sell' },
    { tool: 'mail', input: { to: 'ada' } },
  ];
  return calls[results.length] ? [calls[results.length]] : `Done: ${results.join(', ')}.`;
}

test.each([
  ['without a store', undefined],
  ['with a store', memoryStore()],
])('a changed result runs on in a fork, where only an approved tool has effects, %s', async (_, store) => {
  const { page, inspect } = await live();
  const tools = [
    spyTool('stock', { readOnly: true, run: () => 'four' }),
    ...['sell', 'order', 'mail'].map((name) => spyTool(name)),
  ];
  await scripted(shop, { inspect, store, tools }).agent.run('A hat, please', { context: 'the till' });
  const stored = JSON.stringify(await store?.list());
  await lit(page).toBe('exchange.answered');
  await button(page, /^stock/).click();
  await button(page, 'Run again from here').click();
  await page.getByRole('textbox', { name: 'Result' }).fill('none');
  await button(page, 'Run').click();
  await page.getByText('order needs approval').waitFor();
  expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1, 0, 1]);
  await button(page, 'Approve').click();
  await textIn(page, 'Transcript').toMatch(/^TranscriptA hat, please.*Done: none, order done, mail done\.$/);
  expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1, 1, 1]);
  expect(await page.getByRole('button', { name: /The tool did not run/ }).textContent()).toMatch(/^mail/);
  expect(tools[2].runs[0].context).toBe('the till');
  expect(JSON.stringify(await store?.list())).toBe(stored);
  expect(await listed(page).count()).toBe(2);
  await button(page, 'Compare with the original').click();
  await textIn(page, 'First difference').toMatch(/stock succeedednonestock succeededfour/);
  expect(await page.locator('.pair .summary b').allTextContents()).toEqual(['Again: A hat, please', 'A hat, please']);
});

test('a model call runs again with another prompt or system prompt, and keeps the secrets that the page never had', async () => {
  const { page, inspect } = await live();
  const login = spyTool('login', { run: () => ({ password: 'hunter2' }) });
  const script = ({ history }) => (history.length === 3 ? [{ tool: 'login' }] : `Answer to ${history[2].content}`);
  const { agent, api } = scripted(script, { inspect, system: 'Be long.', tools: [login] });
  const messages = [
    { role: 'user', content: 'Hi' },
    { role: 'assistant', content: 'Hello.' },
  ];
  await agent.run('One', { messages });
  for (const [field, text, answer] of [
    ['Prompt', 'Two', 'Two'],
    ['System prompt', 'Be brief.', 'Two'],
  ]) {
    await lit(page).toBe('exchange.answered');
    await row(page, /claude/)
      .first()
      .click();
    await button(page, 'Run again from here').click();
    await page.getByRole('textbox', { name: field, exact: true }).fill(text);
    await button(page, 'Run').click();
    await page.getByText(`Run again, with another ${field.toLowerCase()}`).waitFor();
    await textIn(page, 'Transcript').toContain(`Answer to ${answer}`);
  }
  expect(JSON.stringify(api.requests.at(-1))).toMatch(/Be brief\./);
  expect(resultsIn(api.requests.at(-1).history)[0].content).toBe('{"password":"hunter2"}');
  expect(login.runs).toHaveLength(1);
});
