/** Up to this many, every combination is made. Past it, every pair of values is. */
const MAX_COMBINATIONS = 32;
/** If even the pairs of two lists are more than this, one list is varied at a time. */
const MAX_PAIRS = 64;

/** One value from each list, in every way if those are few. */
export function combined<T>(lists: T[][], limit = MAX_COMBINATIONS): T[][] {
  if (lists.reduce((product, { length }) => product * length, 1) <= limit)
    return lists.reduce<T[][]>((rows, list) => rows.flatMap((row) => list.map((each) => [...row, each])), [[]]);
  const first = lists.map((list) => list[0] as T);
  const [most = 1, next = 1] = lists.map(({ length }) => length).sort((a, b) => b - a);
  if (most * next <= MAX_PAIRS && lists.length > 1)
    return allPairs(lists.map(({ length }) => length)).map((row) => lists.map((list, at) => list[row[at] ?? 0] as T));
  const varied = lists.flatMap((list, at) => list.slice(1).map((each) => first.with(at, each)));
  return [first, ...varied, lists.map((list) => list.at(-1) as T)];
}

/** Rows of positions in which any two values of two lists meet. A place that no pair needs is left empty. */
function allPairs(lengths: number[]): (number | undefined)[][] {
  const rows: (number | undefined)[][] = [];
  const values = lengths.flatMap((length, list) => Array.from({ length }, (_, at) => ({ list, at })));
  for (const one of values) {
    for (const other of values.filter(({ list }) => list > one.list)) {
      const pair = [one, other];
      const row =
        rows.find((each) => pair.every(({ list, at }) => each[list] === at)) ??
        rows.find((each) => pair.every(({ list, at }) => (each[list] ?? at) === at)) ??
        (rows[rows.push([]) - 1] as number[]);
      for (const { list, at } of pair) row[list] = at;
    }
  }
  return rows;
}
