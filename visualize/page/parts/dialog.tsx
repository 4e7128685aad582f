import { type ReactElement, type ReactNode, useLayoutEffect, useRef } from 'react';
import { IconButton } from './icon.tsx';

interface DialogProps {
  title: string;
  actions?: ReactNode;
  onClose(): void;
  children: ReactNode;
}

/** Room for what a panel is too narrow for. It is open for as long as it is rendered. */
export function Dialog({ title, actions, onClose, children }: DialogProps): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} className="panel" aria-label={title} onClose={onClose}>
      <div className="panel-head">
        <h2 className="clip">{title}</h2>
        {actions}
        <IconButton icon="close" label="Close" onClick={() => dialog.current?.close()} />
      </div>
      <div className="panel-body">{children}</div>
    </dialog>
  );
}
