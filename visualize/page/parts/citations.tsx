import type { ReactElement } from 'react';

/** The sources of a reply. An address is shown as text, since the page has no links to other sites. */
export function Citations({ citations }: { citations: object[] }): ReactElement {
  const lines = citations.map((citation) => {
    const { title, document_title, url, source, cited_text } = Object(citation);
    const from = [title ?? document_title, url ?? source].filter((part) => typeof part === 'string').join(', ');
    return `${from || 'A document'}: “${String(cited_text).slice(0, 200)}”`;
  });
  return (
    <ol className="citations" aria-label="Citations">
      {[...new Set(lines)].map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ol>
  );
}
