import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { csrf } from 'hono/csrf';
import { chatResponse, toUIMessages } from 'turnchart/ui';
import { customerOf } from './login.ts';
import type { Office } from './office.ts';

/** It keeps nothing between requests, so any number of servers can run it behind a load balancer. */
export function chatApp(office: Office, managerKey: string): Hono {
  const { agent } = office;
  const app = new Hono().use(csrf(), bodyLimit({ maxSize: 8_000_000 }));
  // The browser chooses a chat's id, so the id counts only under its customer's.
  const conversationOf = (c: Context): string => `${customerOf(c)}/${c.req.param('chat')}`;
  const bodyOf = (c: Context): Promise<unknown> => c.req.json().catch(() => null);

  app.get('/api/chats', async (c) => c.json(await office.chatsOf(customerOf(c))));

  app.get('/api/chats/:chat{[\\w-]{1,64}}', async (c) =>
    c.json(toUIMessages((await agent.load(conversationOf(c))).transcript)),
  );

  app.post('/api/chats/:chat{[\\w-]{1,64}}', async (c) => {
    const conversationId = conversationOf(c);
    return chatResponse(agent, await bodyOf(c), {
      conversationId,
      context: office.visitOf(conversationId),
      onExchange: ({ result }) => result.catch(console.error),
    });
  });

  // The secret in the address stands in for your staff login.
  app.get(`/api/manager/${managerKey}`, async (c) => c.json(await office.requests()));

  app.post(`/api/manager/${managerKey}`, async (c) => {
    const { conversationId, toolCallId, approved } = Object(await bodyOf(c));
    return c.json(await office.decide(conversationId, { toolCallId, approved, by: 'manager' }));
  });

  return app;
}
