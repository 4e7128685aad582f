import type { LayoutEdge, LayoutNode } from './elk.ts';

/**
 * Puts each node in the first layer that its edges allow, and then moves each label next to its source. ELK's own
 * strategies leave the label of a long arrow at its far end or half way, where nobody looks for it.
 */
export function layersOf(nodes: LayoutNode[], edges: LayoutEdge[]): Map<LayoutNode, number> {
  const before = new Map(nodes.map((node): [LayoutNode, LayoutNode[]] => [node, []]));
  for (const { from, to, isBackward } of edges) {
    const [early, late] = isBackward ? [to.node, from.node] : [from.node, to.node];
    if (early && late) before.get(late)?.push(early);
  }
  const layers = new Map<LayoutNode, number>();
  function layerOf(node: LayoutNode): number {
    const layer = layers.get(node) ?? Math.max(-1, ...(before.get(node) ?? []).map(layerOf)) + 1;
    layers.set(node, layer);
    return layer;
  }
  for (const node of nodes) layerOf(node);
  for (const { from, to, isBackward, isShort } of edges)
    if (isShort && isBackward && from.node && to.node) layers.set(to.node, layerOf(from.node) - 1);
  return layers;
}
