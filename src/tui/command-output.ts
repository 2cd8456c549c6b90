const MOST_LINES = 10_000;
const LONGEST_LINE = 4096;

/** Keeps the latest of what a launched command wrote. */
export class CommandOutput {
  droppedLines = 0;
  /** Each with its line break. One that is too long goes on in the next. */
  private readonly pieces: string[] = [];

  get text(): string {
    return this.pieces.join('');
  }

  get lines(): string[] {
    return this.pieces.map((piece) => (piece.endsWith('\n') ? piece.slice(0, -1) : piece));
  }

  add(text: string): void {
    const { pieces } = this;
    const unfinished = pieces.at(-1)?.endsWith('\n') === false ? pieces.pop() : '';
    for (const line of `${unfinished}${text}`.split(/(?<=\n)/)) {
      for (let at = 0; at < line.length; at += LONGEST_LINE) pieces.push(line.slice(at, at + LONGEST_LINE));
    }
    this.droppedLines += pieces.splice(0, pieces.length - MOST_LINES).length;
  }
}
