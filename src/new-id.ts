const entropy = new Uint32Array(3 * 128);
let entropyUsed = entropy.length;

/** 96 random bits. `crypto.randomUUID` is missing on pages that are not served over HTTPS. */
export function newId(): string {
  if (entropyUsed === entropy.length) {
    crypto.getRandomValues(entropy);
    entropyUsed = 0;
  }
  let id = '';
  for (const end = entropyUsed + 3; entropyUsed < end; entropyUsed++)
    id += (entropy[entropyUsed] as number).toString(36).padStart(7, '0');
  return id;
}
