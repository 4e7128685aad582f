import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { getCookie, setCookie } from 'hono/cookie';
import { csrf } from 'hono/csrf';
import { HTTPException } from 'hono/http-exception';
import type { Agent, Exchange, Store } from 'turnchart';
import { promptOf, toUIMessageResponse, toUIMessages } from 'turnchart/ui';
import { managerPage } from './manager-page.ts';

export function chatApp(agent: Agent, store: Store, managerKey: string): Hono {
  const live = new Map<string, Exchange>();

  function track(id: string, exchange: Exchange): Exchange {
    live.set(id, exchange);
    exchange.result.catch(console.error).finally(() => live.delete(id));
    return exchange;
  }

  /** The conversation's latest Exchange. If a restart cut it short it goes on, and if it is over nothing runs. */
  const attach = (id: string): Exchange => live.get(id) ?? track(id, agent.resume(id));

  const app = new Hono().use(csrf(), bodyLimit({ maxSize: 100_000 }));

  app.get('/api/chat', async (c) => c.json(toUIMessages((await agent.load(conversationOf(c))).transcript)));

  app.post('/api/chat', async (c) => {
    const id = conversationOf(c);
    const prompt = await c.req.json().then(promptOf).catch(badRequest);
    if (live.has(id)) return c.text('Your last message is still being answered.', 409);
    return toUIMessageResponse(track(id, agent.start(prompt, { conversationId: id })));
  });

  app.get('/api/chat/:_/stream', async (c) => {
    const id = conversationOf(c);
    return (await agent.load(id)).exchangeId ? toUIMessageResponse(attach(id)) : c.body(null, 204);
  });

  app.post('/api/chat/stop', (c) => {
    attach(conversationOf(c)).abort();
    return c.body(null, 204);
  });

  // The secret address stands in for your staff login.
  app.get(`/manager/${managerKey}`, async (c) => {
    const unfinished = await store.list({ status: 'running' });
    const conversations = await Promise.all(unfinished.map(async ({ id }) => ({ id, ...(await agent.load(id)) })));
    return c.html(managerPage(conversations));
  });

  app.post(`/manager/${managerKey}`, async (c) => {
    const { id, toolCallId, decision } = await c.req.parseBody<Record<'id' | 'toolCallId' | 'decision', string>>();
    const by = { by: 'manager' };
    const exchange = attach(id);
    const isStored = await (decision === 'approve'
      ? exchange.approve(toolCallId, by)
      : exchange.deny(toolCallId, undefined, by));
    return isStored ? c.redirect(c.req.path, 303) : c.text('That request no longer waits for a decision.', 409);
  });

  return app;
}

/** The cookie stands in for your customer login. The chat id that useChat sends is never trusted. */
function conversationOf(c: Context): string {
  const id = getCookie(c, 'conversation') || crypto.randomUUID();
  setCookie(c, 'conversation', id, { httpOnly: true, sameSite: 'Strict' });
  return id;
}

function badRequest({ message }: Error): never {
  throw new HTTPException(400, { message });
}
