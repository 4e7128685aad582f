import { blocksOf } from '../../../history/message.ts';
import { marksIn } from '../prompt-cache.ts';
import { invalid, type Rule, type Submission } from '../submission.ts';

const MAX_MARKS = 4;

/** Docs: prompt-caching, and message-threads for a thread. The words are as reported. */
export const CACHE_RULES = {
  tooManyCacheMarks(sent) {
    const { length } = marksOf(sent);
    if (length <= MAX_MARKS) return undefined;
    const limit = `maximum of ${MAX_MARKS} blocks with cache_control may be provided`;
    if (!sent.request.thread) return `A ${limit}. Found ${length}.`;
    const message = `thread: a ${limit} when \`thread\` is set. Found ${length}.`;
    return invalid('thread_unsupported_request', message, { unsupported: ['cache_control'] });
  },

  cacheLifetimes(sent) {
    const lifetimes = marksOf(sent).map(({ ttl }) => ttl ?? '5m');
    const firstShort = lifetimes.indexOf('5m');
    if (firstShort >= 0 && firstShort < lifetimes.lastIndexOf('1h')) {
      const last = sent.blocks.findLast(({ block }) => marksIn(block).at(-1)?.ttl === '1h');
      return `${last ? `${sent.path(last)}.` : ''}cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. Note that blocks are processed in the following order: \`tools\`, \`system\`, \`messages\`.`;
    }
    const { cache_control, messages } = sent.request;
    const [own] = marksIn(blocksOf(messages.at(-1)?.content).at(-1)).slice(-1);
    if (!own || !cache_control || (own.ttl ?? '5m') === (cache_control.ttl ?? '5m')) return undefined;
    return 'cache_control.ttl: the last block has a cache_control with a different ttl';
  },
} satisfies Record<string, Rule>;

/** A thread's tools and system prompt count on each request, and the messages that it holds do not. */
function marksOf({ input, request }: Submission): ReturnType<typeof marksIn> {
  return marksIn([input.tools, input.system, request.messages, { cache_control: request.cache_control }]);
}
