export const BUSY = 'The last message is still being answered. Wait for that, or stop it.';
export const WAITING = 'The last message still waits for a decision or a result. Wait for that, or stop it.';
export const GONE = 'That message is not in the conversation as it now stands. Reload the page.';
export const UNSEEN = 'The conversation has messages that this page has not shown. Reload the page.';
export const STALE = 'That request no longer waits for an answer.';

/** A request that the browser may not make. `useChat` shows the message to the user as it is. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  toResponse(): Response {
    const headers = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
    return new Response(this.message, { status: this.status, headers });
  }
}
