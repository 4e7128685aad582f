import { createAgent, memoryStore } from 'turnchart';
import { chatResponse } from 'turnchart/ui';
import { type Prepare, prompt } from '../cell/world.ts';
import { optionsFor } from '../contenders/turnchart.ts';
import { readText } from './ui-stream.ts';

const conversationId = 'chat';
const body = { messages: [{ id: 'first', role: 'user', parts: [{ type: 'text', text: prompt }] }] };

export const prepare: Prepare = (world) => {
  const store = memoryStore();
  const agent = createAgent({ ...optionsFor(world), store });
  return async (onText) => {
    await readText(await chatResponse(agent, body, { conversationId }), onText);
    await store.delete(conversationId);
  };
};
