import { html } from 'hono/html';
import type { ApprovalRequest, Conversation } from 'turnchart';

type Html = ReturnType<typeof html>;
type Named = Conversation & { id: string };

export function managerPage(conversations: Named[]): Html {
  const cards = conversations.flatMap((each) => each.pendingApprovals.map((request) => card(each, request)));
  return html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <link rel="icon" href="data:," />
      <link rel="stylesheet" href="/style.css" />
      <title>Approvals</title>
      <main>
        <header><h1>Kettle &amp; Cup</h1><span>Approvals</span></header>
        <div class="log">${cards.length > 0 ? cards : html`<p class="note">Nothing waits for you.</p>`}</div>
      </main>
    </html>`;
}

function card({ id, transcript }: Named, { toolCallId, name, input }: ApprovalRequest): Html {
  const asked = transcript.findLast((entry) => entry.type === 'input');
  return html`<form method="post" class="card">
    <h2>${name}</h2>
    <q>${asked?.text}</q>
    <dl>${Object.entries(Object(input)).map(([key, value]) => html`<div><dt>${key}</dt><dd>${String(value)}</dd></div>`)}</dl>
    <input type="hidden" name="id" value="${id}" />
    <input type="hidden" name="toolCallId" value="${toolCallId}" />
    <button name="decision" value="approve" class="primary">Approve</button>
    <button name="decision" value="deny">Deny</button>
  </form>`;
}
