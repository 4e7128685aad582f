import assert from 'node:assert/strict';
import { createAgent, memoryStore } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { HISTORY_RULES } from '../../src/testing/fake/rules/index.ts';
import { assistant, call, result, send, user } from '../fake-api/conversation.ts';
import { MODEL, settled, spyTool } from '../support/agent.ts';
import { OFFENCES, WINDOW_TOKENS } from './offences.ts';
import { randomOf } from './random.ts';

// ROUNDS=50 runs the long version, and SEED=n gives other settings.
const ROUNDS = Number(process.env.ROUNDS ?? 1);
const FIRST_SEED = Number(process.env.SEED ?? 0);
const PLAIN = 'And what now?';

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const pass = (days) => days && vi.setSystemTime(Date.now() + days * 86_400_000);

/** One conversation, kept in a store or by passing `messages` on. Its model thinks, and answers with `{}`. */
class Conversation {
  steps = [];
  returns = [];
  messages = [];
  answered = [];
  options = {};

  constructor({ isStored, thread, compacts }, { after, daysInTool }) {
    this.daysInTool = daysInTool;
    this.store = isStored ? memoryStore() : undefined;
    this.settings = { thread, compaction: compacts ? { atTokens: 40 } : undefined };
    const script = (request) => {
      this.answered.push(request);
      return request.compaction ? 'A summary.' : (this.steps.shift() ?? [{ thinking: 'Hm.' }, '{}']);
    };
    this.api = fakeApi(script, { contextWindow: after?.model ? undefined : WINDOW_TOKENS, countTokens: true });
  }

  /** Runs an Exchange. A TypeError means that the input was turned away at once, so that nothing of it is kept. */
  async say(prompt) {
    const read = spyTool('read', {
      run: () => {
        pass(this.daysInTool);
        return this.returns.shift() ?? 'A page.';
      },
    });
    const agent = createAgent({
      client: this.api.client,
      model: MODEL,
      retry: { baseDelayMs: 0 },
      store: this.store,
      ...this.settings,
      ...this.options,
      tools: [read, ...(this.options.tools ?? [])],
    });
    const { messages, conversationId } = this;
    try {
      const ended = await settled(agent.run(prompt, conversationId ? { conversationId } : { messages }));
      this.messages = ended.messages;
      this.conversationId = this.store && ended.conversationId;
      return ended;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      return { stopReason: 'turned_away', error };
    } finally {
      this.steps = [];
    }
  }

  /** Continues from a log that an earlier version, which mended nothing, could have left. */
  async storeUnchecked(messages) {
    // With the agent's own system prompt and tools, since a change of those would drop the old thinking.
    Object.assign(this, { store: memoryStore(), messages: [], conversationId: undefined });
    await this.say('Hello.');
    const { system, tools } = (await this.store.load(this.conversationId)).find(({ type }) => type === 'prefix_set');
    const entries = [
      { type: 'prefix_set', system, tools },
      { type: 'history_imported', messages, contextTokens: 0 },
      { type: 'exchange_started', exchangeId: 'ex_old', kind: 'user', content: 'Hello?', maxTurns: 0, at: 0 },
      { type: 'input_delivered' },
      { type: 'exchange_ended', stopReason: 'error', status: 'idle' },
    ];
    this.conversationId = 'old';
    await this.store.append(
      'old',
      0,
      entries.map((entry, n) => ({ v: 1, n, time: 0, status: 'running', ...entry })),
    );
  }
}

/** The histories in which an offence can stand. */
function historiesOf({ input, reply, history, later }) {
  const rest = later ? [user(...later), assistant('Seen.')] : [];
  if (history) return [history];
  if (input) {
    const asResult = [user('Read.'), assistant(call('r')), user(result('r', { content: input }))];
    return [[user(...input)], asResult].map((head) => [...head, assistant('Seen.'), ...rest]);
  }
  const results = reply.filter(({ type }) => type === 'tool_use').map(({ id }) => result(id));
  return [[user('Go.'), assistant(...reply), ...(results.length > 0 ? [user(...results)] : [])]];
}

/** Each way for an offence to enter a conversation. */
function doorsFor(offence) {
  const { input, reply, answer, later } = offence;
  const asPrompt = async (talk, blocks) => {
    talk.steps = answer ? [answer] : [];
    await talk.say(blocks);
  };
  const asResult = async (talk, blocks) => {
    talk.steps = [[{ tool: 'read' }], ...(answer ? [answer] : [])];
    talk.returns = [blocks];
    await talk.say('Read it.');
  };
  const live = (enter) => async (talk) => {
    for (const blocks of later ? [input, later] : [input]) await enter(talk, blocks);
  };
  const doors = {};
  if (input) Object.assign(doors, { 'a prompt': live(asPrompt), "a tool's result": live(asResult) });
  if (reply) {
    doors["the model's reply"] = async (talk) => {
      talk.steps = [reply];
      await talk.say('Go.');
    };
  }
  for (const [index, history] of historiesOf(offence).entries()) {
    // A refusal is a reply and names no cause, so an old one shows only when a prompt is refused for it.
    const kept = (keep) => async (talk) => {
      const messages = answer ? history.slice(0, -1) : history;
      await keep(talk, messages);
      if (!answer) return;
      talk.steps = [answer];
      await send(talk.api, { messages });
      await talk.say('Are you there?');
    };
    doors[`imported messages (${index + 1})`] = kept((talk, messages) =>
      Object.assign(talk, { messages, conversationId: undefined }),
    );
    doors[`a stored log (${index + 1})`] = kept((talk, messages) => talk.storeUnchecked(messages));
  }
  return Object.entries(doors);
}

async function runCase(offence, door, enter, settings, random) {
  const talk = new Conversation(settings, offence);
  talk.options = offence.before ?? {};
  for (let count = random.below(3); count > 0; count--) {
    talk.steps = random.chance(0.5) ? [[{ thinking: 'Read first.' }, { tool: 'read' }]] : [];
    await talk.say('An earlier question.');
  }
  await enter(talk);
  talk.options = offence.after ?? {};
  pass(offence.days);

  talk.answered = [];
  const { stopReason, error } = await talk.say(PLAIN);
  if (stopReason === 'turned_away' && door.startsWith('imported'))
    return assert.match(error.message, /messages\[\d+\]/);
  assert.equal(stopReason, 'end_turn', error?.message ?? `it ended with ${stopReason}`);
  assert.ok(
    talk.answered.some(({ history }) => JSON.stringify(history).includes(PLAIN)),
    'the model never saw the prompt',
  );
}

it('has a way to break each rule that the fake API has for a history', () => {
  expect(Object.keys(OFFENCES)).toEqual(Object.keys(HISTORY_RULES));
});

describe('whatever the API refuses in a history, the next plain prompt is answered', () => {
  it.each(Object.entries(OFFENCES).map((entry, index) => [...entry, index]))('%s', async (name, offences, index) => {
    const rule = vi.spyOn(HISTORY_RULES, name);
    const failures = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
      const random = randomOf(seed * 1000 + index);
      for (const [place, offence] of offences.entries()) {
        const doors = doorsFor(offence);
        for (const [door, enter] of offence.isLarge ? [random.pick(doors)] : doors) {
          // A draw and its opposite, so that each door is tried with and without each feature.
          const [a, b, c] = [random.chance(0.5), random.chance(0.5), random.chance(0.5)];
          for (const flip of offence.isLarge ? [false] : [false, true]) {
            const settings = { isStored: a !== flip, thread: b !== flip, compacts: c !== flip };
            await runCase(offence, door, enter, settings, random).catch(({ message }) =>
              failures.push(`SEED=${seed}, offence ${place} by ${door}, ${JSON.stringify(settings)}: ${message}`),
            );
          }
        }
      }
    }
    expect(failures).toEqual([]);

    for (const offence of offences.filter(({ isNeverSent }) => isNeverSent)) {
      await send(fakeApi([]), { messages: historiesOf(offence)[0] }).catch(() => {});
    }
    expect(
      rule.mock.results.some(({ value }) => value),
      'no offence broke the rule',
    ).toBe(true);
  });
});
