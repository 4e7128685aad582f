import { printable } from '../../printable.ts';

/** Where text goes: stdout or stderr. */
export interface Output {
  isTTY?: boolean;
  hasColors?(): boolean;
  write(text: string): unknown;
}

const STYLES = { dim: 2, bold: 1, red: 31, green: 32, yellow: 33 };

export type Style = keyof typeof STYLES;

/** The two outputs, which may share one terminal. All that a person sees passes through here, and is made printable. */
export class Screen {
  readonly #out: Output;
  readonly #err: Output;
  #isMidLine = false;
  #held: (() => void)[] | undefined;

  constructor(out: Output, err: Output) {
    this.#out = out;
    this.#err = err;
  }

  /** Whether a person reads stdout, and not a program. */
  get isLive(): boolean {
    return this.#out.isTTY === true;
  }

  /** Writes to stdout. A program gets the text exactly as it is. */
  answer(text: string): void {
    if (!text) return;
    this.#whenFree(() => {
      this.#out.write(this.isLive ? printable(text) : text);
      this.#isMidLine = !text.endsWith('\n');
    });
  }

  endLine(): void {
    this.#whenFree(() => this.#endLine());
  }

  /** Writes a line to stderr. */
  note(text: string, style?: Style): void {
    this.#whenFree(() => this.#say(`${this.#paint(text, style)}\n`));
  }

  /** Shows a question, and holds back all else until it is settled, so that nothing scrolls it away. */
  async ask<Answer>(question: string, read: () => Promise<Answer>): Promise<Answer> {
    this.#say(this.#paint(question, 'bold'));
    const held: (() => void)[] = [];
    this.#held = held;
    try {
      return await read();
    } finally {
      this.#held = undefined;
      for (const write of held) write();
    }
  }

  #whenFree(write: () => void): void {
    if (this.#held) this.#held.push(write);
    else write();
  }

  #endLine(): void {
    if (this.#isMidLine) this.#out.write('\n');
    this.#isMidLine = false;
  }

  #say(text: string): void {
    this.#endLine();
    this.#err.write(text);
  }

  #paint(text: string, style: Style | undefined): string {
    return style && this.#err.hasColors?.() ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text);
  }
}
