import { blocksOf, isToolUse, type Message } from '../history/message.ts';

/** The ids of the tool calls in a growing history, of which each message is read once. */
export class CallIds {
  #ids = new Set<string>();
  #read = 0;
  #lastRead: Message | undefined;

  in(messages: Message[]): ReadonlySet<string> {
    if (messages[this.#read - 1] !== this.#lastRead) {
      this.#ids = new Set();
      this.#read = 0;
    }
    for (const { content } of messages.slice(this.#read))
      for (const block of blocksOf(content)) if (isToolUse(block)) this.#ids.add(block.id);
    this.#read = messages.length;
    this.#lastRead = messages.at(-1);
    return this.#ids;
  }
}
