import type { OnApproval } from '../../index.ts';
import { spelledOut } from '../../printable.ts';
import { NOBODY_TO_ASK } from '../wording.ts';
import type { Keyboard } from './keyboard.ts';
import type { Screen } from './screen.ts';

/** Asks at the terminal. Without one it waits for the inspector's page if there is one, and otherwise denies. */
export function approverFor(screen: Screen, keyboard: Keyboard, isInspected: boolean): OnApproval {
  return async ({ name, input }, { signal }) => {
    if (keyboard.isThere) {
      const request = `? ${name} needs approval for this input:\n${spelledOut(JSON.stringify(input, null, 2))}`;
      const answer = await keyboard.ask(`${request}\nAllow it? [y/N] `, signal);
      return /^y(es)?$/i.test(answer ?? '') || { approved: false, reason: 'The user declined.' };
    }
    if (!isInspected) {
      screen.note(`? ${name} needs approval, and there is no terminal to ask at.`, 'yellow');
      return { approved: false, reason: NOBODY_TO_ASK };
    }
    screen.note(`? ${name} waits for approval in the inspector.`, 'yellow');
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve(false)));
  };
}
