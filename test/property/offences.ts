import * as z from 'zod';
import {
  assistant,
  call,
  file,
  found,
  pdf,
  png,
  result,
  serverCall,
  serverResult,
  tool,
  user,
} from '../fake-api/conversation.ts';
import { spyTool } from '../support/agent.ts';

/** The context window, unless an offence changes the model, and so depends on each model's own. */
export const WINDOW_TOKENS = 10_000;

const text = (words, fields = {}) => ({ type: 'text', text: words, ...fields });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const marked = (ttl) => text('Keep this.', { cache_control: { type: 'ephemeral', ttl } });
const document = (isCited) => ({ ...pdf(1), citations: { enabled: isCited } });
const summary = { type: 'compaction', content: 'So far.', signature: 'from-the-api' };
const hop = { type: 'fallback', from: { model: 'a' }, to: { model: 'b' } };
const reference = { type: 'tool_reference', tool_name: 'rare' };
const withRareTool = { tools: [spyTool('rare', { params: { defer_loading: true } })] };
const fromCode = call('c', { caller: { type: 'code_execution_20250825', tool_id: 's' } });
const smallerModel = { model: 'claude-haiku-4-5' };
const brokenSearch = { type: 'web_search_tool_result', tool_use_id: 's', content: [{ url: 'x' }] };
const citing = text('It says so.', { citations: [{ type: 'web_search_result_location', url: 'x' }] });
const refusal = { content: [], stop: 'refusal' };
const system = (...content) => ({ ...user(...content), role: 'system' });
const once = (...content) => ({ ...system(...content), clear_at: 'next_user_message' });
const removal = (name) => ({ type: 'tool_removal', tool: { type: 'tool_reference', name } });
const briefed = (...briefing) => [user('Go.'), ...briefing, assistant('Done.')];
const answered = (calls, ...results) => [user('Go.'), assistant(...calls), user(...results), assistant('Done.')];

/**
 * Ways to break each of the fake API's history rules, by the rule's name.
 *
 * - `input` is blocks from a person or a tool, `reply` is blocks from the model, and `history` is whole messages.
 * - `answer` is what the model does with the input, and `later` is input that follows in another Exchange.
 * - `before` and `after` are the agent's options until the offence is in, and from then on. `days` pass in between,
 *   and `daysInTool` while a tool runs.
 * - `isLarge` ones take long, and `isNeverSent` ones the loop always heads off.
 */
export const OFFENCES = {
  requestSize: [{ input: times(4, () => png(1, 1, 'x'.repeat(6_100_000))), isLarge: true }],
  loneSurrogate: [{ input: [text('Half: \ud83d')] }, { reply: [text('Half: \ud83d')] }],
  blockType: [{ input: [{ type: 'audio', data: 'x' }] }, { reply: [png(1, 1)] }, { input: [call('u')] }],
  unknownField: [
    { input: [text('Look.', { annotations: {} })] },
    { input: [{ type: 'image' }] },
    { reply: [text('Here.', { parsed_output: null })] },
    { history: [{ ...user('Go.'), id: 7 }, assistant('Done.')] },
  ],
  emptyMessage: [{ input: [] }, { reply: [] }],
  emptyText: [{ input: [text(''), text('Look.')] }, { reply: [text(''), text('Here.')] }],
  blankMessage: [{ input: [text(' ')] }, { reply: [text('\n\n')] }],
  endsInThinking: [{ reply: [text('Well.'), { type: 'thinking', thinking: 'Hm', signature: 'from-the-api' }] }],

  summaryWithoutBeta: [{ reply: [summary] }, { history: [user(summary, 'Go on.'), assistant('Done.')] }],
  summaryPlace: [{ history: [assistant(summary), user('Go on.'), assistant(summary, 'Done.')] }],
  summaryEdited: [{ history: [assistant({ ...summary, signature: 'fake.of-other-words' })] }],
  summaryWithOtherBudgets: [
    {
      history: [assistant(summary)],
      after: {
        compaction: undefined,
        params: { betas: ['compact-2026-01-12'], context_management: { edits: [{ type: 'compact_20260112' }] } },
      },
    },
    {
      history: [assistant(summary)],
      after: {
        compaction: undefined,
        params: { output_config: { task_budget: { type: 'tokens', total: 50_000, remaining: 30_000 } } },
      },
    },
  ],

  callFields: [
    { reply: [call('functions.read:0')] },
    { reply: [call('a', { name: 'n'.repeat(300) })] },
    { reply: [serverCall('s.1'), serverResult('s.1'), text('Ran.')] },
    { history: answered([call('a', { input: 'text' })], result('a')) },
  ],
  repeatedId: [
    { reply: [call('a'), call('a')] },
    { history: [...answered([call('a')], result('a')), ...answered([call('a')], result('a'))] },
  ],
  beforeFallback: [
    { reply: [call('a'), hop, text('Here.')] },
    { reply: [{ type: 'connector_text', text: 'Now' }, hop, text('Here.')] },
  ],
  resultWithoutCall: [{ input: [result('nobody')] }, { history: answered([call('a')], result('a'), result('a')) }],
  callWithoutResult: [
    { history: answered([call('a'), call('b')], result('a')) },
    { history: answered([call('a')], 'First', result('a')) },
  ],
  openServerCall: [{ reply: [text('Running.'), serverCall('s')] }],
  unknownServerCall: [{ reply: [serverResult('s'), text('Ran.')] }, { reply: [fromCode] }],
  errorResult: [
    { history: answered([call('a')], result('a', { is_error: true, content: '' })) },
    { history: answered([call('a')], result('a', { is_error: true, content: [png(1, 1)] })) },
  ],
  mixedResult: [
    { input: [text('One page.'), found()] },
    { input: [text('One tool.'), reference], before: withRareTool, after: withRareTool },
  ],
  resultForCall: [
    { history: answered([call('a', { toolset_name: 'browser' })], result('a')) },
    {
      history: [
        user('Go.'),
        assistant(serverCall('s'), fromCode),
        user(result('c', { content: [png(1, 1)] })),
        assistant(serverResult('s')),
      ],
    },
  ],
  unknownToolReference: [{ input: [reference], before: withRareTool }],
  searchResultContent: [{ reply: [serverCall('s'), brokenSearch, text('Found.')] }],

  systemRole: [{ history: briefed(system('Be brief.'), once('Now.')), after: { model: 'claude-sonnet-5' } }],
  systemContent: [
    { history: briefed({ ...system('Be brief.'), name: 'operator' }) },
    { history: briefed(system(png(1, 1))) },
  ],
  systemPlace: [
    { history: [system('Be brief.'), user('Go.'), assistant('Done.')] },
    { history: [user('Go.'), assistant('Done.'), system('Be brief.'), assistant('So.')] },
    { history: [user('Go.'), once('Now.')] },
    {
      history: [
        user('Go.'),
        assistant(serverCall('s'), serverResult('s')),
        system(removal('read')),
        assistant('Done.'),
      ],
    },
  ],
  turnScopedMessage: [
    { history: briefed(once(removal('read'))) },
    { history: briefed(once(marked('5m'))) },
    { history: briefed({ ...once('Now.'), clear_at: 'soon' }) },
    { history: briefed({ ...once('Now.'), output_config: { effort: 'low' } }) },
  ],
  toolChangeWithoutBeta: [
    { history: briefed(system({ type: 'tool_addition', tool: { type: 'tool_definition', definition: tool('new') } })) },
  ],
  undeclaredToolChange: [
    { history: briefed(system(removal('gone'))) },
    {
      history: briefed(system({ type: 'tool_removal', tool: { type: 'mcp_toolset_reference', server_name: 'gone' } })),
    },
    { history: [assistant({ ...summary, tool_changes: [removal('gone')] })] },
  ],

  tooManyCacheMarks: [{ input: times(5, () => marked('5m')), isNeverSent: true }],
  cacheLifetimes: [
    { input: [marked('5m')], later: [marked('1h')] },
    { input: [marked('1h')], after: { system: [marked('5m')] } },
  ],

  mediaType: [
    { input: [file('image/bmp', 'BM')] },
    { input: [file('text/csv', 'a,b')] },
    { input: [file('image/png', '')] },
  ],
  imageSize: [{ input: [png(1, 1, 'x'.repeat(7_900_000))], isLarge: true }],
  imageOfAnotherType: [{ input: [file('image/gif', atob(png(1, 1).source.data))] }],
  unreadableMedia: [
    { input: [file('image/png', '<html>Sign in first</html>')] },
    { input: [file('application/pdf', '<html>Sign in first</html>')] },
  ],
  mediaUrl: [{ input: [{ type: 'image', source: { type: 'url', url: 'https://gone.invalid/a.png' } }] }],
  tooMuchMedia: [
    { input: times(101, () => png(1, 1)) },
    { input: [pdf(60)], later: [pdf(60)], after: smallerModel },
    { input: times(101, () => png(1, 1)), after: smallerModel },
  ],
  imageDimensions: [{ input: [png(1, 9000)] }, { input: [png(1, 3000)], later: times(20, () => png(1, 1)) }],

  mixedCitations: [{ input: [found(true), found(false)] }, { input: [document(true)], later: [document(false)] }],
  citationsWithOutputFormat: [{ input: [document(true)], after: { output: z.object({}) } }],
  uncitedWithWebSearch: [
    { input: [found(false)], after: { tools: [{ type: 'web_search_20250305', name: 'web_search' }] } },
  ],
  citationWithoutSource: [{ reply: [citing] }, { reply: [serverCall('s'), brokenSearch, citing] }],

  thinkingSignature: [
    { input: [text('Look.')], after: { system: 'Other rules.' } },
    { input: [text('Look.')], before: { model: 'claude-sonnet-5', ...withRareTool } },
    { reply: [{ type: 'thinking', thinking: 'Hm', signature: 'fake.damaged' }, text('Here.')] },
    { reply: [{ type: 'redacted_thinking', data: 'fake.damaged' }, text('Here.')] },
  ],
  lastMessage: [{ history: [user('Go.'), assistant('Half a')], isNeverSent: true }],
  expiredContainer: [
    { reply: [serverCall('s'), serverResult('s'), text('Ran.')], days: 31 },
    { reply: [serverCall('s'), fromCode], daysInTool: 31 },
  ],
  missingContainer: [{ reply: [serverCall('s'), fromCode], isNeverSent: true }],
  contextWindow: [
    { input: [text('word '.repeat(WINDOW_TOKENS))] },
    { reply: [text('word '.repeat(WINDOW_TOKENS))] },
    { input: [text('word '.repeat(170_000))], after: smallerModel },
    { input: [text('word '.repeat(WINDOW_TOKENS / 2))], after: { system: 'rule '.repeat(WINDOW_TOKENS / 2) } },
  ],
  refusedTurn: [{ input: [text('Something forbidden.')], answer: refusal }],
};
