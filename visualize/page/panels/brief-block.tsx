import type { ReactElement } from 'react';
import { type Brief, nameOfTool } from '../../../src/inspection/index.ts';
import type { RequestBody } from '../../trace/trace.ts';
import { Facts } from '../parts/facts.tsx';
import { JsonTree } from '../parts/json-tree.tsx';
import { LongText } from '../parts/long-text.tsx';
import { Offer } from './offer.tsx';

/** What `beforeLlmCall` and the workflow asked of one generation. */
export function BriefBlock({ brief, tools }: { brief: Brief; tools: NonNullable<RequestBody['tools']> }): ReactElement {
  const { tools: named, governed, guidance, model, params } = brief;
  const isOffered = (name: string): boolean => named?.includes(name) !== false && governed?.[name] !== false;
  const offer = Object.fromEntries(tools.map(nameOfTool).map((name) => [name, isOffered(name)]));
  return (
    <section className="block" aria-label="Brief">
      <h3 className="caption">Brief</h3>
      <Facts
        facts={{
          'On offer': tools.length > 0 ? <Offer tools={offer} /> : undefined,
          Guidance: guidance && <LongText text={guidance} limit={500} />,
          Model: model,
          Params: params && <JsonTree value={params} levels={3} />,
        }}
      />
    </section>
  );
}
