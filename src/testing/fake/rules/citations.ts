import type { BlockOf, Located, Rule } from '../submission.ts';

/** Docs: citations and search-results. The words are as reported, except those about web search. */
export const CITATION_RULES = {
  mixedCitations(sent) {
    for (const blocks of [sent.ofType('document'), sent.ofType('search_result')]) {
      const [first, ...rest] = blocks;
      const odd = first && rest.find((each) => isCited(each) !== isCited(first));
      if (odd) {
        return `${sent.messagePath(odd.message)}.content: Citations must be either enabled or disabled on all \`${odd.block.type}\` blocks. A mixture of enabling and disabling is not supported.`;
      }
    }
    return undefined;
  },

  citationsWithOutputFormat(sent) {
    const { output_config, output_format } = sent.request;
    if (!output_config?.format && !output_format) return undefined;
    const isAnyCited = [...sent.ofType('document'), ...sent.ofType('search_result')].some(isCited);
    return isAnyCited ? 'Citations cannot be enabled when output format is set.' : undefined;
  },

  uncitedWithWebSearch(sent) {
    if (!sent.input.tools?.some(({ type }) => type?.startsWith('web_search_'))) return undefined;
    const problem = '.search_result.citations: must be enabled when the web search tool is';
    return sent.find(sent.ofType('search_result'), (each) => !isCited(each) && problem);
  },

  // Reported.
  citationWithoutSource(sent) {
    if (sent.ofType('web_search_tool_result').length > 0) return undefined;
    const citesWeb = sent
      .ofType('text')
      .some(
        ({ block }) =>
          Array.isArray(block.citations) && block.citations.some((each) => each?.type === 'web_search_result_location'),
      );
    return citesWeb ? 'Could not find search result for citation index.' : undefined;
  },
} satisfies Record<string, Rule>;

function isCited({ block }: Located<BlockOf<'document' | 'search_result'>>): boolean {
  return block.citations?.enabled === true;
}
