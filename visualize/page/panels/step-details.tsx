import { type ReactElement, useMemo, useState } from 'react';
import type { Change } from '../../trace/changes.ts';
import { contextAfter, type Step, stateNames } from '../model/actor.ts';
import { Content } from '../parts/content.tsx';
import { Block, Facts } from '../parts/facts.tsx';
import { gist, pathOf, plural } from '../parts/format.ts';
import { isBranch, JsonTree, Leaf } from '../parts/json-tree.tsx';
import { TransitionLine } from '../parts/transition-line.tsx';

export function StepDetails({ step, actorName }: { step: Step; actorName: string }): ReactElement {
  const [showsContext, setShowsContext] = useState(false);
  const context = useMemo(() => showsContext && contextAfter(step), [showsContext, step]);
  return (
    <>
      <Facts
        facts={{
          Actor: actorName,
          Event: <code>{step.event}</code>,
          Transition:
            step.taken.length > 0 ? <TransitionLine graph={step.actor.graph} taken={step.taken} /> : undefined,
          State: <code>{stateNames(step)}</code>,
          Status: step.status,
          Error: step.error,
        }}
      />
      <Block title="Changed in context">
        {step.changes.length === 0 && <span className="faint">Nothing</span>}
        {step.changes.map((change) => (
          <ChangeLine key={`${step.number} ${change.path}`} change={change} />
        ))}
      </Block>
      {showsContext && <Content title="Context" content={context} levels={1} />}
      <button type="button" className="link" onClick={() => setShowsContext(!showsContext)}>
        {showsContext ? 'Hide' : 'Show'} the whole context
      </button>
    </>
  );
}

function ChangeLine({ change }: { change: Change }): ReactElement {
  const name = <span className="json-name">{pathOf(change.path) || 'context'}</span>;
  if ('keep' in change) {
    const { drop, keep, add } = change;
    const added = Object.fromEntries(add.map((item, index) => [keep + index, item]));
    return (
      <div className="change">
        {name} {drop ? <del>−{plural(drop, 'item')} </del> : undefined}
        {add.length > 0 ? (
          <ins>+{plural(add.length, 'item')}</ins>
        ) : (
          <del>{keep > 0 ? `cut to ${keep}` : 'emptied'}</del>
        )}
        {add.length > 0 && <JsonTree value={added} />}
      </div>
    );
  }
  const { from, to } = change;
  return (
    <div className="change">
      {name} {from !== undefined && <del>{gist(from)}</del>} <span className="faint">→ </span>
      {isBranch(to) ? <JsonTree value={to} /> : <Leaf value={to} />}
    </div>
  );
}
