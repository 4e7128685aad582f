import { generateId } from 'ai';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import type { ExchangeUIMessage } from 'turnchart/ui';
import type { ChatSummary } from '../office.ts';
import { ask } from './api.ts';
import { Manager } from './manager.tsx';
import { SupportChat } from './support-chat.tsx';

const query = new URLSearchParams(location.search);
const managerKey = query.get('manager');

async function customerPage() {
  const chats = await ask<ChatSummary[]>('/api/chats');
  const id = query.get('chat')?.match(/^[\w-]{1,64}$/)?.[0] ?? chats[0]?.id ?? generateId();
  window.history.replaceState(null, '', `?chat=${id}`);
  return <SupportChat id={id} chats={chats} history={await ask<ExchangeUIMessage[]>(`/api/chats/${id}`)} />;
}

const page = managerKey ? <Manager api={`/api/manager/${encodeURIComponent(managerKey)}`} /> : await customerPage();
createRoot(document.getElementById('root') as HTMLElement).render(<StrictMode>{page}</StrictMode>);
