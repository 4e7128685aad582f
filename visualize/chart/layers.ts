import type { Piece, Wire } from './elk.ts';

/**
 * Puts each piece in the first layer that its wires allow, and then moves each label next to its source. ELK's own
 * strategies leave the label of a long arrow at its far end or half way, where nobody looks for it.
 */
export function layersOf(pieces: Piece[], wires: Wire[]): Map<Piece, number> {
  const before = new Map(pieces.map((piece): [Piece, Piece[]] => [piece, []]));
  for (const { from, to, isBackward } of wires) {
    const [early, late] = isBackward ? [to.piece, from.piece] : [from.piece, to.piece];
    if (early && late) before.get(late)?.push(early);
  }
  const layers = new Map<Piece, number>();
  function layerOf(piece: Piece): number {
    const layer = layers.get(piece) ?? Math.max(-1, ...(before.get(piece) ?? []).map(layerOf)) + 1;
    layers.set(piece, layer);
    return layer;
  }
  for (const piece of pieces) layerOf(piece);
  for (const { from, to, isBackward, isShort } of wires)
    if (isShort && isBackward && from.piece && to.piece) layers.set(to.piece, layerOf(from.piece) - 1);
  return layers;
}
