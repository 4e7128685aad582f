// A fold copies a list the first time that it changes it, and edits that copy, its own, in place from then on.

/** `list` with `items` at its end: the same array if it is the fold's `own`, and otherwise a copy. */
export function appended<T>(list: T[], items: T[], own: unknown): T[] {
  if (list !== own) return list.concat(items);
  for (const item of items) list.push(item);
  return list;
}

/** `list` with `item` at `index`, on the same terms. */
export function replaced<T>(list: T[], index: number, item: T, own: unknown): T[] {
  const edited = list === own ? list : list.slice();
  edited[index] = item;
  return edited;
}
