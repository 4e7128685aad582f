type Attributes = Record<string, string | number | undefined>;

/** Rounded, so that the picture does not change with the last bits of a sum. */
export function decimal(value: number): string {
  return String(Math.round(value * 10) / 10);
}

/** Text that stays text in XML and in HTML. What XML cannot hold at all becomes U+FFFD. */
export function escapeXml(text: string): string {
  return text
    .toWellFormed()
    .replace(/[&<>"'\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cc}\ufffe\uffff]/gu, '\ufffd');
}

/** An element. Its attributes are escaped here, and its children are markup. */
export function element(name: string, attributes: Attributes, ...children: string[]): string {
  const written = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? '' : ` ${key}="${typeof value === 'number' ? decimal(value) : escapeXml(value)}"`,
  );
  return `<${name}${written.join('')}${children.length > 0 ? `>${children.join('')}</${name}>` : '/>'}`;
}

export function classes(base: string, flags: Record<string, unknown>): string {
  return [base, ...Object.keys(flags).flatMap((flag) => (flags[flag] ? `is-${flag}` : []))].join(' ');
}
