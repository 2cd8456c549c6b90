import { gap, type Line, run, type Span } from './line';
import type { Style, Theme } from './theme';

export const IDLE_GLYPH = '·';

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
    run(theme.stateGlyphs[at] ?? IDLE_GLYPH, count, theme.states[at] ?? theme.faint),
  );
  return [...spans, gap(width - cells.reduce((sum, count) => sum + count, 0))];
}

/** A bar that stands for no state. Any share above 0 leaves a mark. */
export function meter(share: number, width: number, style: Style): Span {
  const halves = share > 0 && width > 0 ? Math.max(1, Math.round(Math.min(1, share) * width * 2)) : 0;
  const text = '━'.repeat(halves >> 1) + (halves % 2 === 1 ? '╸' : '');
  return { text, width: text.length, style };
}
