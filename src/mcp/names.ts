const MAX_LENGTH = 128;

/** Gives each of a server's names one that the API takes, whatever order they are listed in. */
export function namer(names: readonly string[], prefix: string | undefined): (name: string) => string {
  const whole = (name: string): string => (prefix ? `${prefix}_${name}` : name);
  const legal = (name: string): string => whole(name).replaceAll(/[^\w-]/gu, '_');
  const claims = new Map<string, number>();
  for (const name of new Set(names)) claims.set(legal(name), (claims.get(legal(name)) ?? 0) + 1);
  return (name) => {
    const wanted = legal(name);
    if (wanted.length <= MAX_LENGTH && (wanted === whole(name) || claims.get(wanted) === 1)) return wanted;
    const suffix = `_${hash(whole(name))}`;
    return wanted.slice(0, MAX_LENGTH - suffix.length) + suffix;
  };
}

/** FNV-1a. */
function hash(text: string): string {
  let state = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) state = Math.imul(state ^ byte, 0x01000193);
  return (state >>> 0).toString(16).padStart(8, '0');
}
