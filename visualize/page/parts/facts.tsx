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

interface BlockProps {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Block({ title, actions, children }: BlockProps): ReactElement {
  return (
    <section className="block" aria-label={title}>
      <header>
        <h3 className="caption clip">{title}</h3>
        {actions}
      </header>
      <div className="code">{children}</div>
    </section>
  );
}
