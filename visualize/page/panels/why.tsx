import type { ReactElement, ReactNode } from 'react';
import type { BrokenEntry } from '../../trace/trace.ts';
import type { CacheMiss } from '../model/cache-miss.ts';
import type { Explanation } from '../model/ending.ts';
import type { Refusal } from '../model/refusal.ts';
import { toneOf } from '../parts/badge.tsx';
import { Contrast } from '../parts/contrast.tsx';
import { pathOf } from '../parts/format.ts';
import { JsonTree } from '../parts/json-tree.tsx';
import { LongText } from '../parts/long-text.tsx';
import { TransitionLine } from '../parts/transition-line.tsx';

export function Why({ title, tone, children }: { title: string; tone: string; children: ReactNode }): ReactElement {
  return (
    <section className={`why ${tone}`} aria-label="Why">
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function WhyItEnded({ explanation }: { explanation: Explanation }): ReactElement {
  const { result, words, actor, decisive } = explanation;
  const { stopReason, error, stopDetails } = result;
  return (
    <Why title={`Ended with ${stopReason}`} tone={toneOf(stopReason)}>
      <p>{words}</p>
      {error && (
        <p>
          <code>{error.code}</code> <LongText text={error.message} limit={500} />
        </p>
      )}
      {stopDetails && <JsonTree value={stopDetails} />}
      {actor && decisive !== undefined && <TransitionLine graph={actor.graph} taken={[decisive]} />}
    </Why>
  );
}

export function WhyTheCheckFailed({ broken: { invariant, detail } }: { broken: BrokenEntry }): ReactElement {
  return (
    <Why title={`Broken: ${invariant}`} tone="bad">
      {detail && (
        <p>
          <LongText text={detail} limit={500} />
        </p>
      )}
    </Why>
  );
}

export function WhyItWasRefused({ refusal: { title, words, guarded } }: { refusal: Refusal }): ReactElement {
  return (
    <Why title={title} tone="bad">
      <p>
        <LongText text={words} limit={500} />
      </p>
      {guarded && guarded.ways.length > 0 && (
        <>
          <p className="faint">No guard held:</p>
          <TransitionLine graph={guarded.actor.graph} taken={guarded.ways} />
        </>
      )}
    </Why>
  );
}

export function WhyTheCacheMissed({ miss: { words, difference } }: { miss: CacheMiss }): ReactElement {
  const asText = (value: unknown): string =>
    typeof value === 'string' ? value : (JSON.stringify(value) ?? '(absent)');
  const [before, after] = [asText(difference?.before), asText(difference?.after)];
  return (
    <Why title="The cache missed" tone="waiting">
      <p>{words}</p>
      {difference && (
        <div className="code">
          <b>{pathOf(difference.path)}</b>
          <del>
            <Contrast text={before} other={after} />
          </del>
          <ins>
            <Contrast text={after} other={before} />
          </ins>
        </div>
      )}
    </Why>
  );
}
