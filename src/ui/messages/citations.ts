import type { BetaTextCitationParam } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { SourceDocumentUIPart, SourceUrlUIPart } from 'ai';

export type Source = SourceUrlUIPart | SourceDocumentUIPart;

/** What a reply cites, each source once. */
export function sourcesOf(replyId: string, citations: readonly BetaTextCitationParam[]): Source[] {
  const sources = new Map<string, Source>();
  for (const citation of citations) {
    const { url, source, title, document_title, document_index } = Object(citation);
    const address: unknown = url ?? source;
    const key = String(address ?? document_index);
    if (sources.has(key)) continue;
    const sourceId = `${replyId}.source${sources.size + 1}`;
    const mediaType = citation.type === 'page_location' ? 'application/pdf' : 'text/plain';
    sources.set(
      key,
      // A page makes a link of a URL, and one of another scheme could run a script.
      typeof address === 'string' && /^https?:\/\//i.test(address)
        ? { type: 'source-url', sourceId, url: address, ...(title && { title }) }
        : { type: 'source-document', sourceId, mediaType, title: title ?? document_title ?? 'Untitled' },
    );
  }
  return [...sources.values()];
}
