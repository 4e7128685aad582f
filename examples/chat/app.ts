import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { getCookie, setCookie } from 'hono/cookie';
import { csrf } from 'hono/csrf';
import { HTTPException } from 'hono/http-exception';
import type { Agent, ExchangeError, Store } from 'turnchart';
import { promptOf, toUIMessageResponse, toUIMessages } from 'turnchart/ui';
import { managerPage } from './manager-page.ts';

/** It keeps nothing between requests, so any number of servers can run it behind a load balancer. */
export function chatApp(agent: Agent, store: Store, managerKey: string): Hono {
  const app = new Hono().use(csrf(), bodyLimit({ maxSize: 100_000 }));

  app.get('/api/chat', async (c) => c.json(toUIMessages((await agent.load(conversationOf(c))).transcript)));

  app.post('/api/chat', async (c) => {
    const id = conversationOf(c);
    const prompt = await c.req.json().then(promptOf).catch(badRequest);
    const exchange = agent.start(prompt, { conversationId: id });
    await exchange.accepted.catch(refused);
    exchange.result.catch(console.error);
    return toUIMessageResponse(exchange);
  });

  app.get('/api/chat/:_/stream', async (c) => {
    const id = conversationOf(c);
    if (!(await agent.load(id)).exchangeId) return c.body(null, 204);
    return toUIMessageResponse(agent.follow(id, { signal: c.req.raw.signal }));
  });

  app.post('/api/chat/stop', async (c) => {
    await agent.stop(conversationOf(c)).catch(console.error);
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
    // This follows the server that runs the Exchange, or takes over if that one has died.
    const exchange = agent.resume(id);
    exchange.result.catch(console.error);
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

function refused(error: ExchangeError): never {
  if (error.code !== 'conversation_busy' && error.code !== 'store_conflict') throw error;
  throw new HTTPException(409, { message: 'Your last message is still being answered.' });
}
