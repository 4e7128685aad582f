import { describe, expect, it } from 'vitest';
import { resultsIn, spyTool } from '../support/agent.ts';
import { conversationWith, mentions, pathsIn, picture, refusing, say } from '../support/strict-api.ts';

const thoughtful = (text) => [{ thinking: 'Hmm.' }, text];
const typesIn = (messages) => pathsIn(messages).map(([, { type }]) => type);
const imagesIn = (messages) => pathsIn(messages).flatMap(([, { source }]) => source?.data ?? source?.file_id ?? []);
const declining =
  (words, isDue = () => true) =>
  ({ history }) =>
    mentions(history, words) && isDue(history) && { content: [], stop: 'refusal' };

describe.each([true, false])('a refusal (stored: %s)', (isStored) => {
  it('takes the prompt out of the history, and nothing before it', async () => {
    const { send, lastSeen } = conversationWith([declining('taboo')], { isStored, answers: [thoughtful('Hello.')] });
    const before = await send('Hi');
    expect(await send('Something taboo')).toMatchObject({ stopReason: 'refusal', reasons: ['refusal'] });
    expect((await send('The weather?')).text).toBe('Fine.');
    expect(lastSeen().slice(0, 2)).toMatchObject(before.messages);
  });

  it('takes out results, and still tells the model that the tool ran', async () => {
    const tools = [spyTool('pay', { run: () => 'A taboo receipt' })];
    const { send, lastSeen } = conversationWith([declining('taboo')], {
      isStored,
      tools,
      answers: [[{ tool: 'pay' }]],
    });
    expect((await send('Pay the bill')).stopReason).toBe('refusal');
    expect((await send('Is it paid?')).text).toBe('Fine.');
    expect(resultsIn(lastSeen())[0].content).toContain('The tool ran');
    expect(mentions(lastSeen(), 'Pay the bill')).toBe(true);
  });

  it('reaches a prompt that was once answered, but only after three refusals in a row', async () => {
    const { send, lastSeen } = conversationWith([declining('taboo', (history) => history.length > 3)], { isStored });
    const reasons = [];
    for (const prompt of ['Hi', 'A taboo', 'One', 'Two', 'Three', 'Four'])
      reasons.push((await send(prompt)).stopReason);
    expect(reasons).toEqual(['end_turn', 'end_turn', 'refusal', 'refusal', 'refusal', 'end_turn']);
    expect(mentions(lastSeen(), '"Hi"')).toBe(true);
  });

  it("counts the content filter's error as one", async () => {
    const message = 'Output blocked by content filtering policy';
    const { send } = conversationWith([({ history }) => mentions(history, 'taboo') && { status: 400, message }], {
      isStored,
    });
    expect(await send('Something taboo')).toMatchObject({ stopReason: 'error', reasons: ['refusal'] });
    expect((await send('The weather?')).text).toBe('Fine.');
  });

  it('takes out steering', async () => {
    const { send } = conversationWith([declining('taboo')], {
      isStored,
      tools: [spyTool('a')],
      answers: [[{ tool: 'a' }]],
    });
    const steered = await send('Go', (exchange) => exchange.on('tool_start', () => exchange.steer('Do the taboo')));
    expect([steered.stopReason, (await send('Never mind')).text]).toEqual(['refusal', 'Fine.']);
  });

  it('goes back to the prompt if removing the results was not enough, and names the calls', async () => {
    const rule = declining('taboo', (history) => history.length > 3);
    const answers = ['Hello.', [{ tool: 'pay' }]];
    const { send, lastSeen } = conversationWith([rule], { isStored, tools: [spyTool('pay')], answers });
    for (const prompt of ['Hi', 'Pay for the taboo', 'Well?']) await send(prompt);
    expect((await send('The weather?')).text).toBe('Fine.');
    expect([mentions(lastSeen(), 'Hello.'), mentions(lastSeen(), '1 × pay (succeeded)')]).toEqual([true, true]);
  });

  it('twice in a row costs only the two prompts', async () => {
    const { send, lastSeen } = conversationWith([declining('taboo')], { isStored, answers: ['Hello.'] });
    for (const prompt of ['Hi', 'One taboo', 'Another taboo', 'The weather?']) await send(prompt);
    expect(lastSeen().slice(0, 2)).toMatchObject([{ content: 'Hi' }, { content: [say('Hello.')] }]);
  });
});

describe('thinking', () => {
  it('that is signed over another system prompt is dropped once, and the text stays', async () => {
    const earlier = conversationWith([], { system: 'Be brief.', answers: [thoughtful('One.'), thoughtful('Two.')] });
    await earlier.send('First');
    const { messages } = await earlier.send('Second');
    const { send, api, lastSeen } = conversationWith([], { system: 'Be kind.', messages });
    expect(await send('Third')).toMatchObject({ text: 'Fine.', reasons: ['thinking'], requests: 2 });
    expect(await send('Fourth')).toMatchObject({ reasons: [], requests: 1 });
    expect([new Set(typesIn(lastSeen())), lastSeen().length]).toEqual([new Set(['text']), 7]);
    expect(api.refusals.splice(0)).toHaveLength(1);
  });

  it('stays before an edit, and goes after it', async () => {
    let isBad = false;
    const rule = refusing((block) => isBad && block.type === 'image', 'Could not process image');
    const { send, lastSeen } = conversationWith([rule], { answers: [thoughtful('One.'), thoughtful('Two.')] });
    await send('First');
    await send([picture('AAAA')]);
    isBad = true;
    await send('Third');
    expect(typesIn(lastSeen())).toEqual(['text', 'thinking', 'text', 'text', 'text', 'text']);
  });
});

describe('an image', () => {
  const tooMany = (request) => {
    const images = pathsIn(request.history).filter(([, { type }]) => type === 'image');
    const paths = images.filter(([, { source }]) => source.data === 'WIDE').map(([path]) => path);
    const error = { status: 400, errorCode: 'image_dimensions_too_large', message: 'Too large', details: { paths } };
    return images.length > 3 && paths.length > 0 && error;
  };

  it.each([false, true])('that the error names goes, however old, and no other (thread: %s)', async (thread) => {
    const tools = [spyTool('shoot', { run: () => [picture('WIDE'), picture('BBBB')] })];
    const { send, lastSeen } = conversationWith([tooMany], { thread, tools, answers: ['Seen.', [{ tool: 'shoot' }]] });
    await send([picture('WIDE'), picture('AAAA')]);
    const { text, mends } = await send('Take two more');
    expect([text, imagesIn(lastSeen())]).toEqual(['Fine.', ['AAAA', 'BBBB']]);
    expect(mends).toMatchObject([{ reason: 'media', change: 'Removed 2 image blocks that the API refused.' }]);
  });

  it('in the new prompt stops the Exchange, so that no answer pretends to have seen it', async () => {
    const { send, lastSeen } = conversationWith([refusing(({ source }) => source?.data === 'JUNK', 'bad image')]);
    await send([picture('AAAA')]);
    expect(await send([say('And this?'), picture('JUNK')])).toMatchObject({ stopReason: 'error', requests: 1 });
    expect(await send('Well?')).toMatchObject({ text: 'Fine.', requests: 1 });
    expect([imagesIn(lastSeen()), mentions(lastSeen(), 'And this?')]).toEqual([['AAAA'], true]);
  });

  it('that is bad but not named costs no older one', async () => {
    const rule = ({ history }) => mentions(history, 'JUNK') && { status: 400, message: 'Could not process image' };
    const { send, lastSeen } = conversationWith([rule]);
    await send([picture('AAAA')]);
    expect((await send([picture('JUNK')])).reasons).toEqual(['media', 'undone', 'media']);
    await send('Well?');
    expect(imagesIn(lastSeen())).toEqual(['AAAA']);
  });

  it('whose file has been deleted is found by its id', async () => {
    const file = (file_id) => ({ type: 'image', source: { type: 'file', file_id } });
    let gone = 'none yet';
    const rule = ({ history }) => mentions(history, gone) && { status: 404, message: `File not found: ${gone}` };
    const { send, lastSeen } = conversationWith([rule]);
    await send([file('file_a'), file('file_b')]);
    gone = 'file_b';
    expect([(await send('Again')).text, imagesIn(lastSeen())]).toEqual(['Fine.', ['file_a']]);
  });

  it('too many makes the oldest go', async () => {
    const rule = ({ history }) => imagesIn(history).length > 4 && { status: 400, message: 'Too much media: 5 > 4' };
    const { send, lastSeen } = conversationWith([rule]);
    for (const data of ['AAAA', 'BBBB', 'CCCC', 'DDDD', 'EEEE']) await send([picture(data)]);
    expect(imagesIn(lastSeen())).toEqual(['BBBB', 'CCCC', 'DDDD', 'EEEE']);
  });
});

describe('other content', () => {
  const use = (id) => ({ type: 'tool_use', id, name: 'a', input: {} });
  const result = (id, content) => ({ type: 'tool_result', tool_use_id: id, content });
  const turn = (reply, results) => [
    { role: 'user', content: 'Begin' },
    { role: 'assistant', content: reply },
    ...(results
      ? [
          { role: 'user', content: results },
          { role: 'assistant', content: 'Ended.' },
        ]
      : []),
  ];
  const search = (id) => [
    { type: 'server_tool_use', id, name: 'web_search', input: {} },
    { type: 'web_search_tool_result', tool_use_id: id, content: [] },
  ];
  const reference = (tool_name) => ({ type: 'tool_reference', tool_name });

  it('loses its references to tools that no longer exist, all at once', async () => {
    const messages = turn([use('t1')], [result('t1', [reference('x'), reference('a'), reference('y')])]);
    const rule = ({ history }) =>
      /"tool_name":"[xy]"/.test(JSON.stringify(history)) && {
        status: 400,
        message: "Tool reference 'x' not found in available tools",
      };
    const { send, api, lastSeen } = conversationWith([rule], { messages, tools: [spyTool('a')] });
    expect(await send('Go on')).toMatchObject({ text: 'Fine.', requests: 2 });
    expect(resultsIn(lastSeen())[0].content).toEqual([reference('a')]);
    api.refusals.splice(0, 1);
  });

  it('keeps a summary as text once its signature fails', async () => {
    const messages = [{ role: 'assistant', content: [{ type: 'compaction', content: 'We chose blue.' }] }];
    const rule = ({ history }) =>
      typesIn(history).includes('compaction') && { status: 400, errorCode: 'compaction_signature_invalid' };
    const { send, lastSeen } = conversationWith([rule], { messages });
    expect([(await send('Which?')).text, mentions(lastSeen(), 'We chose blue.')]).toEqual(['Fine.', true]);
  });

  it('loses only a field that the API does not take', async () => {
    const { send, api, lastSeen } = conversationWith([], { messages: turn([{ ...say('Blue.'), parsed: 1 }]) });
    await send('Go on');
    expect(lastSeen()[1].content).toEqual([say('Blue.')]);
    expect(api.refusals.splice(0)).toHaveLength(1);
  });

  const cited = (enabled) => ({
    type: 'document',
    source: { type: 'text', media_type: 'text/plain', data: 'Kept.' },
    citations: { enabled },
  });

  it.each([
    ['a field of its own on each message', turn('Kept.').map((message) => ({ ...message, sentAt: 1 }))],
    ['text beside a tool reference', turn([use('t1')], [result('t1', [say('Kept.'), reference('a')])])],
    ['documents with and without citations', turn([use('t1')], [result('t1', [cited(true), cited(false)])])],
  ])('keeps its words when it has %s', async (_, messages) => {
    const { send, api, lastSeen } = conversationWith([], { messages, tools: [spyTool('a')] });
    expect(await send('Go on')).toMatchObject({ text: 'Fine.', reasons: ['content'] });
    expect([mentions(lastSeen(), 'Kept.'), api.refusals.splice(0).length]).toEqual([true, 1]);
  });

  it.each([
    ['text', turn([say('Kept.'), say('odd')]), (block) => block.text === 'odd', 'Kept.'],
    [
      'a result',
      turn([use('t1'), use('t2')], [result('t1', 'odd'), result('t2', 'Kept.')]),
      (b) => b.content === 'odd',
      'Kept.',
    ],
    ['a call', turn([use('t1')], [result('t1', 'Done')]), (block) => block.type === 'tool_use', '1 × a (succeeded)'],
    ['any result', turn([use('t1')], [result('t1', 'Done')]), (block) => block.type === 'tool_result', '1 × a'],
    ['a server result', turn([...search('s1'), say('Kept.')]), (block) => block.tool_use_id === 's1', 'Kept.'],
    [
      'forty server results, one at a time',
      turn([...Array.from({ length: 40 }, (_, n) => search(`s${n}`)).flat(), say('Kept.')]),
      (block) => block.type === 'web_search_tool_result',
      'Kept.',
    ],
  ])('goes if the API names %s for an unknown reason', async (_, messages, isBad, kept) => {
    const { send, lastSeen } = conversationWith([refusing(isBad, 'a new rule')], { messages, tools: [spyTool('a')] });
    expect((await send('Go on')).text).toBe('Fine.');
    expect([mentions(lastSeen(), 'Begin'), mentions(lastSeen(), kept)]).toEqual([true, true]);
  });
});

describe('the history is whole after', () => {
  async function historyAfter(error) {
    let isFailing = false;
    const answers = [[{ thinking: 'Hmm.' }, { tool: 'a' }], ...Array.from({ length: 12 }, () => thoughtful('Yes.'))];
    const { send } = conversationWith([(request) => isFailing && error(request)], { tools: [spyTool('a')], answers });
    let before = await send([say('Look. '.repeat(2000)), picture('AAAA')]);
    for (let count = 0; count < 11; count++) before = await send('More');
    isFailing = true;
    const after = await send('Again');
    expect(after.messages).toEqual([...before.messages, { role: 'user', content: 'Again' }]);
    return after;
  }

  it.each([
    { status: 400, message: 'tools.0.description: an image is not allowed' },
    { status: 400, message: 'thinking.type: a signature is not supported' },
    { status: 400, message: 'messages.26.content.0.text.cache_control: Extra inputs are not permitted' },
    { status: 400, message: 'input length and `max_tokens` exceed context limit: 9000 + 300000 > 200000' },
    { status: 400, errorCode: 'organization_on_hold', message: 'See the document that we sent you' },
    { status: 402, message: 'No credit left for images' },
    { status: 404, message: 'model: claude-image-9' },
  ])('an error that is not about it: %j', async (error) => {
    expect(await historyAfter(() => error)).toMatchObject({ requests: 1, reasons: [] });
  });

  it.each([
    { status: 400, message: 'Invalid `signature` in `thinking` block' },
    { status: 400, message: 'Could not process image' },
    { status: 400, message: 'messages.1.content.1: a new rule' },
    { status: 400, message: 'Input is too long for requested model.' },
    { status: 413 },
  ])('mends that did not help: %j', async (error) => {
    const { reasons, requests } = await historyAfter(() => error);
    expect([reasons.at(-1), requests]).toEqual(['undone', reasons.length]);
  });

  it('an API that names one place after another, which gets ten mends and no more', async () => {
    let index = 4;
    const { requests } = await historyAfter(() => ({ status: 400, message: `messages.${++index}: a new rule` }));
    expect(requests).toBeLessThanOrEqual(11);
    expect(requests).toBeGreaterThan(6);
  });
});

it('a mend outlives an abort, and a suspension changes no later request', async () => {
  async function run(interrupt) {
    const messages = [
      { role: 'user', content: [picture('JUNK'), picture('JUNK')] },
      { role: 'assistant', content: 'Seen.' },
    ];
    const chat = conversationWith([refusing(({ type }) => type === 'image', 'bad image')], { messages });
    const first = await chat.send('Go on', (exchange) => exchange.on('history_mended', () => interrupt?.(exchange)));
    if (first.stopReason === 'suspended') await chat.agent.resume(first.conversationId).result;
    return { ...chat, first };
  }
  const [plain, suspended] = [await run(), await run((exchange) => exchange.suspend())];
  expect([suspended.first.stopReason, suspended.lastSeen()]).toEqual(['suspended', plain.lastSeen()]);
  const { first } = await run((exchange) => exchange.abort());
  expect([first.stopReason, imagesIn(first.messages)]).toEqual(['aborted', ['JUNK']]);
});

describe('the container', () => {
  const inBox = (container) => ({ content: 'Written.', container });
  const expiring = (isGone) => (request) =>
    isGone() && request.container === 'box_1' && { status: 400, message: 'Container box_1 has expired' };

  it('goes with each later prompt of a stored conversation, until the API refuses it', async () => {
    let isGone = false;
    const { send, api } = conversationWith([expiring(() => isGone)], { answers: [inBox('box_1')] });
    for (const prompt of ['Write', 'Read', 'Read again']) await send(prompt);
    isGone = true;
    expect(await send('Once more')).toMatchObject({ text: 'Fine.', reasons: ['container'] });
    await send('Last');
    expect(api.requests.map(({ container }) => container ?? '-').join(' ')).toBe('- box_1 box_1 box_1 - -');
  });

  it('that expires while its code waits for a tool leaves the result in the history', async () => {
    const code = { type: 'server_tool_use', id: 'srv_1', name: 'code_execution', input: {} };
    const answers = [{ content: [code, { tool: 'a', caller: 'srv_1' }], container: 'box_1' }];
    const tools = [{ type: 'code_execution_20260120', name: 'code_execution' }, spyTool('a')];
    const { send, lastSeen } = conversationWith([expiring(() => true)], { tools, answers });
    expect([(await send('Go')).text, resultsIn(lastSeen())[0].content]).toEqual(['Fine.', 'a done']);
  });

  it('that the host names is not overruled by an earlier one', async () => {
    const { send, api } = conversationWith([], { params: { container: 'box_2' }, answers: [inBox('box_1')] });
    for (const prompt of ['Write', 'Read']) await send(prompt);
    expect(api.requests[1].container).toBe('box_2');
  });
});

describe("a prompt that imitates the loop's words", () => {
  async function inputsAfterImport(messages) {
    const { agent, send } = conversationWith([], { messages });
    const { transcript } = await agent.load((await send('Next')).conversationId);
    return transcript.filter(({ type }) => type === 'input').map(({ actor, content }) => ({ actor, content }));
  }

  it("is read back as a person's, whichever label it copies", async () => {
    const { agent, send } = conversationWith([declining('taboo')], { answers: [[], 'Hello.'] });
    await send('Hi');
    const { messages } = await send('A taboo');
    const event = await agent.run('A build failed', { kind: 'event' });
    const quoted = await agent.run(messages[1].content);
    expect((await inputsAfterImport(messages)).map(({ actor }) => actor)).toEqual(['user', 'system', 'system', 'user']);

    for (const { content } of [messages[1], messages[3], event.messages[0], quoted.messages[0]]) {
      const [input] = await inputsAfterImport((await agent.run(content)).messages);
      expect(input).toEqual({ actor: 'user', content: typeof content === 'string' ? [say(content)] : content });
    }
  });
});
