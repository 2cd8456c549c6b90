import { gap, type Line, run, type Span } from './line';
import type { Style, Theme } from './theme';

/** Indexed by state. They differ in weight, so that colour is never all that tells states apart. */
export const STATE_GLYPHS = ['█', '▒', '░'] as const;
export const IDLE_GLYPH = '·';

const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

/** Shares out `width` cells. Rounding the edges, not the parts, keeps the sum right. */
export function cellsOf(parts: readonly number[], whole: number, width: number): number[] {
  let [reached, edge] = [0, 0];
  return parts.map((part) => {
    const start = edge;
    reached += part;
    edge = whole > 0 ? Math.max(start, Math.min(width, Math.round((reached / whole) * width))) : 0;
    return edge - start;
  });
}

/** Running, runnable, blocked and idle, in that order, as parts of `whole`. */
export function stateBar(parts: readonly number[], whole: number, width: number, theme: Theme): Line {
  const cells = cellsOf(parts, whole, width);
  const spans = cells.map((count, at) =>
    run(STATE_GLYPHS[at] ?? IDLE_GLYPH, count, theme.stateFills[at] ?? theme.faint),
  );
  return [...spans, gap(width - cells.reduce((sum, count) => sum + count, 0))];
}

/** A bar in eighths of a cell, of which any share above 0 gets one. */
export function meter(share: number, width: number, style: Style): Span {
  const eighths = share > 0 && width > 0 ? Math.max(1, Math.round(Math.min(1, share) * width * 8)) : 0;
  const text = '█'.repeat(eighths >> 3) + EIGHTHS[eighths & 7];
  return { text, width: text.length, style };
}
