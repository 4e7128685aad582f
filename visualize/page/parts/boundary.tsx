import { Component, type ReactNode } from 'react';
import { messageOf } from '../../../src/thrown.ts';

/** Keeps the rest of the page up when a trace holds something that cannot be shown. */
export class Boundary extends Component<{ children: ReactNode }, { problem?: string }> {
  override state: { problem?: string } = {};

  static getDerivedStateFromError(error: unknown): { problem: string } {
    return { problem: messageOf(error) };
  }

  override render(): ReactNode {
    if (this.state.problem === undefined) return this.props.children;
    return (
      <p className="empty" role="alert">
        This track cannot be shown, and may be damaged: {this.state.problem}
      </p>
    );
  }
}
