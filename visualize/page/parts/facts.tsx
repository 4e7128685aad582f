import type { ReactElement, ReactNode } from 'react';

/** Names beside values. An absent value leaves its name out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactElement {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value != null && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Block({ title, children }: { title: string; children: ReactNode }): ReactElement {
  return (
    <section className="block" aria-label={title}>
      <h3 className="caption">{title}</h3>
      <div className="code">{children}</div>
    </section>
  );
}
