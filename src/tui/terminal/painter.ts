const BEGIN_FRAME = '\x1b[?2026h';
const END_FRAME = '\x1b[?2026l';

/** Rewrites only the rows that changed. It never scrolls or clears the screen, so nothing flickers. */
export class RowPainter {
  private shown: readonly string[] = [];

  /** What to write so that the screen shows `rows`. */
  update(rows: readonly string[]): string {
    // Erasing after a row that fills the width would take its last cell too.
    const changes = rows.map((row, y) => (row === this.shown[y] ? '' : `\x1b[${y + 1}H\x1b[2K${row}`)).join('');
    this.shown = rows;
    return changes && BEGIN_FRAME + changes + END_FRAME;
  }

  /** Call when something else may have changed the screen. */
  forget(): void {
    this.shown = [];
  }
}
