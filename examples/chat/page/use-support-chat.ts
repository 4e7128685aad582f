import { Chat, useChat } from '@ai-sdk/react';
import { useState } from 'react';
import { chatTransport, type ExchangeUIMessage, withoutDiscarded } from 'turnchart/ui';
import { ask } from './api.ts';

/** `useChat` on one conversation, with the messages that the server has not taken kept apart. */
export function useSupportChat(id: string, history: ExchangeUIMessage[]) {
  const [isConnected, setConnected] = useState(true);
  const [unsent, setUnsent] = useState<ExchangeUIMessage[]>([]);
  const [notice, setNotice] = useState('');

  const [{ chat, transport }] = useState(() => {
    const api = `/api/chats/${id}`;
    const transport = chatTransport({ api, onConnection: setConnected });
    transport.markSeen(history);
    let stored = history;
    const isUnsent = (message: ExchangeUIMessage): boolean =>
      !stored.some((each) => each.id === message.id && textOf(each) === textOf(message));
    const chat: Chat<ExchangeUIMessage> = new Chat({
      id,
      messages: history,
      transport,
      onError: ({ message }) => setNotice(message),
      async onFinish({ messages, isAbort, isError }) {
        const last = messages.at(-1);
        if (isAbort || !last) return;
        if (!isError) setNotice('');
        // useChat shows a message, an edit or a regeneration before the server has agreed to it.
        if (last.role === 'user') {
          chat.messages = stored;
          transport.markSeen(stored);
          if (isUnsent(last)) setUnsent((others) => [...others, last]);
        }
        // Another tab may have written meanwhile.
        const before = chat.messages;
        stored = await ask<ExchangeUIMessage[]>(api);
        setConnected(true);
        setUnsent((all) => all.filter(isUnsent));
        if (chat.messages !== before) return;
        chat.messages = stored;
        transport.markSeen(stored);
        if (isUnfinished(stored) && (last.role === 'user' || last.id !== stored.at(-1)?.id)) await chat.resumeStream();
      },
    });
    return { chat, transport };
  });

  const { messages, status, sendMessage, regenerate } = useChat({ chat, resume: isUnfinished(history) });
  return {
    messages: withoutDiscarded(messages),
    isBusy: status === 'submitted' || status === 'streaming',
    isConnected,
    notice,
    setNotice,
    unsent,
    sendMessage,
    regenerate,
    stop: () => transport.stop().catch((error: Error) => setNotice(error.message)),
    /** It keeps its id, so it is answered once even if the first try did arrive. */
    resend(message: ExchangeUIMessage) {
      setNotice('');
      setUnsent((all) => all.filter((each) => each !== message));
      // A refused edit has the id of the message that it would have replaced, and goes as a new one.
      return sendMessage(messages.some((each) => each.id === message.id) ? { parts: message.parts } : message);
    },
  };
}

export function textOf({ parts }: ExchangeUIMessage): string {
  return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

function isUnfinished(messages: ExchangeUIMessage[]): boolean {
  return messages.length > 0 && (messages.at(-1)?.metadata?.stopReason ?? 'suspended') === 'suspended';
}
