export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Gets JSON, or posts `body` for it, however long the servers are away. Each route of ours is safe to ask twice. */
export async function ask<Answer>(url: string, body?: object): Promise<Answer> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  for (; ; await pause(1000)) {
    const response = await fetch(url, post).catch(() => undefined);
    if (response && response.status < 500 && !response.ok) throw new Error(`The server said ${response.status}.`);
    const answer = response?.ok ? await response.json().catch(() => undefined) : undefined;
    if (answer !== undefined) return answer;
  }
}
