import type { BlockOf, Located, Rule } from '../submission.ts';

/** Docs: citations and search-results, which give no error's words. */
export const CITATION_RULES = {
  mixedCitations(sent) {
    for (const blocks of [sent.ofType('document'), sent.ofType('search_result')]) {
      const [first, ...rest] = blocks;
      if (first && rest.some((each) => isCited(each) !== isCited(first))) {
        return `Citations must be either enabled or disabled on all \`${first.block.type}\` blocks. A mixture of enabling and disabling is not supported.`;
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
} satisfies Record<string, Rule>;

function isCited({ block }: Located<BlockOf<'document' | 'search_result'>>): boolean {
  return block.citations?.enabled === true;
}
