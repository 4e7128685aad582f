import { type ReactElement, useState } from 'react';
import { Dialog } from './dialog.tsx';
import { Block } from './facts.tsx';
import { JsonTree } from './json-tree.tsx';

interface ContentProps {
  title: string;
  content: unknown;
  levels?: number;
}

/** Text or JSON under a heading, which one click copies or shows whole. */
export function Content({ title, content, levels = 5 }: ContentProps): ReactElement | undefined {
  const [isExpanded, setIsExpanded] = useState(false);
  if (content === undefined) return undefined;
  const copy = <CopyButton content={content} />;
  const expand = (
    <button type="button" className="link" onClick={() => setIsExpanded(true)}>
      Expand all
    </button>
  );
  return (
    <>
      <Block
        title={title}
        actions={
          <>
            {expand}
            {copy}
          </>
        }
      >
        <JsonTree value={content} levels={levels} />
      </Block>
      {isExpanded && (
        <Dialog title={title} actions={copy} onClose={() => setIsExpanded(false)}>
          <div className="code">
            <JsonTree value={content} isWhole />
          </div>
        </Dialog>
      )}
    </>
  );
}

function CopyButton({ content }: { content: unknown }): ReactElement {
  const [label, setLabel] = useState('Copy');
  function copy(): void {
    navigator.clipboard.writeText(typeof content === 'string' ? content : JSON.stringify(content, null, 2)).then(
      () => setLabel('Copied'),
      () => setLabel('The browser would not copy'),
    );
  }
  return (
    <button type="button" className="link" onClick={copy} onBlur={() => setLabel('Copy')}>
      {label}
    </button>
  );
}
