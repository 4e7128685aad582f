import type { AnyTransitionDefinition } from 'xstate';

/**
 * Names a transition as `data-transition` does in the SVG. The key has no white space, and is the same for every
 * machine made from one config, so it survives `provide` and a saved trace.
 */
export function transitionKey(transition: AnyTransitionDefinition): string {
  const { source, eventType } = transition;
  const rivals = (eventType ? source.transitions.get(eventType) : source.always) ?? [];
  return [source.id, eventType ?? '', String(rivals.indexOf(transition))]
    .map((part) => part.toWellFormed().replace(/[\s%:"'\\\p{Cc}]/gu, encodeURIComponent))
    .join(':');
}
