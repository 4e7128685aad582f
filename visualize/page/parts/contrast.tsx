import type { ReactElement } from 'react';
import { against } from '../model/difference.ts';
import { LongText } from './long-text.tsx';

/** A text, with the stretch marked in which it differs from another. */
export function Contrast({ text, other }: { text: string; other: string }): ReactElement {
  const [head, own, tail] = against(text, other);
  return (
    <>
      {head}
      {own && (
        <mark>
          <LongText text={own} limit={600} />
        </mark>
      )}
      {tail}
    </>
  );
}
