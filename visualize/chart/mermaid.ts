import { type ChartSource, toGraph } from './graph.ts';
import { captionOf, idOf, type StateTree, treeOf } from './state-tree.ts';

/** Writes a chart as a Mermaid state diagram. */
export function toMermaid(chart: ChartSource): string {
  const graph = toGraph(chart);
  const { root, arrows } = treeOf(graph);
  // Numbered, since a key can repeat, or be one of Mermaid's keywords.
  const aliases = new Map(graph.states.map(({ id }, index) => [id, `s${index}`]));

  function declare({ state, children, inner }: StateTree): string[] {
    const alias = aliases.get(state.id);
    const name = state.history ? `${state.key} (${state.history} history)` : state.key;
    const details = [
      ...state.invokes.map((actor) => `invokes ${actor}`),
      ...state.spawns.map((actor) => `spawns ${actor}`),
      ...inner.map(({ transition, targets }) => [captionOf(transition), ...targets].join(' → ')),
    ].map(escapeText);
    if (children.length === 0) {
      return [
        `state "${escapeText(name)}" as ${alias}`,
        ...(details.length > 0 ? [`${alias} : ${details.join('<br>')}`] : []),
        ...(state.type === 'final' ? [`${alias} --> [*]`] : []),
      ];
    }
    const body = [
      ...children.flatMap((child, i) => [...(i > 0 && state.type === 'parallel' ? ['--'] : []), ...declare(child)]),
      ...(state.initial ? [`[*] --> ${aliases.get(state.initial)}`] : []),
    ];
    return [
      `state "${escapeText(name)}" as ${alias} {`,
      ...body.map(indent),
      '}',
      // Mermaid refuses a description on a state that has children.
      ...(details.length > 0 ? [`note right of ${alias} : ${details.join('<br>')}`] : []),
    ];
  }

  const edges = arrows.map(({ from, to, transitions }) => {
    const label = transitions.map(captionOf).filter(Boolean).map(escapeText).join('<br>');
    return `${aliases.get(idOf(from))} --> ${aliases.get(idOf(to))}${label && ` : ${label}`}`;
  });
  return `${['stateDiagram-v2', ...[...declare(root), ...edges].map(indent)].join('\n')}\n`;
}

function indent(line: string): string {
  return `  ${line}`;
}

/** Mermaid reads a label as Markdown and HTML, and finds `direction LR` or `[[fork]]` even between quotes. */
function escapeText(text: string): string {
  return (text || ' ').replace(
    /[^\p{L}\p{N} .,/()[\]!→_]|(?<=direction) |(?<=\[)\[|(?<=\])\(|\b_|_\b|^ /giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
