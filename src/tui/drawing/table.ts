import { fitLine, gap, type Line, lineWidth, restyled, run, span } from './line';
import type { Theme } from './theme';

export interface Column<Row> {
  readonly title: string;
  /** The least, for a column that grows. */
  readonly width: number;
  /** Its share of the spare cells. */
  readonly grow?: number;
  readonly maxWidth?: number;
  readonly align?: 'right';
  /** Left out of tables narrower than this. */
  readonly from?: number;
  readonly sorted?: 'up' | 'down';
  cell(row: Row, width: number): Line;
}

const MARGIN = 1;
const GUTTER = 2;

const ROWS_MEASURED = 40;
/** Widths go in steps, so that the columns of a live table seldom move. */
const WIDTH_STEP = 6;

/** Keeps each titled column that has a `maxWidth` from growing beyond what the first rows need. */
export function snug<Row, Each extends Column<Row>>(columns: readonly Each[], rows: readonly Row[]): Each[] {
  return columns.map((column) => {
    const { title, maxWidth } = column;
    if (title === '' || maxWidth === undefined) return column;
    const needed = Math.max(...rows.slice(0, ROWS_MEASURED).map((row) => lineWidth(column.cell(row, maxWidth))));
    const forTheRest = rows.length > ROWS_MEASURED ? 2 * WIDTH_STEP : 0;
    return { ...column, maxWidth: Math.min(maxWidth, Math.ceil(needed / WIDTH_STEP) * WIDTH_STEP + forTheRest) };
  });
}

export function placeColumns<Each extends Column<never>>(
  all: readonly Each[],
  tableWidth: number,
): (Each & { x: number })[] {
  const columns = all.filter((column) => tableWidth >= (column.from ?? 0));
  const widths = columns.map((column) => column.width);
  let spare = tableWidth - 2 * MARGIN + GUTTER - widths.reduce((sum, width) => sum + width + GUTTER, 0);
  while (spare > 0) {
    const before = spare;
    columns.forEach((column, at) => {
      const more = Math.max(0, Math.min(spare, column.grow ?? 0, (column.maxWidth ?? tableWidth) - widths[at]));
      widths[at] += more;
      spare -= more;
    });
    if (spare === before) break;
  }
  let x = MARGIN;
  return columns.map((column, at) => {
    const placed = { ...column, x, width: widths[at] };
    x += placed.width + GUTTER;
    return placed;
  });
}

function cells<Row>(columns: readonly Column<Row>[], content: (column: Column<Row>) => Line): Line {
  return columns.flatMap((column, at) => [
    ...(at ? [gap(GUTTER)] : []),
    ...fitLine(content(column), column.width, column.align),
  ]);
}

export function titleLine<Row>(columns: readonly Column<Row>[], theme: Theme): Line {
  const title = ({ title, sorted }: Column<Row>): Line => [
    sorted ? span(`${title}${sorted === 'down' ? '▾' : '▴'}`, theme.accent) : span(title, theme.muted),
  ];
  return [gap(MARGIN), ...cells(columns, title)];
}

export function rowLine<Row>(columns: readonly Column<Row>[], row: Row): Line {
  return [gap(MARGIN), ...cells(columns, (column) => column.cell(row, column.width))];
}

/** The line under the cursor, with a mark in its margin. */
export function selectedLine(line: Line, width: number, theme: Theme): Line {
  const marked = fitLine([run('▌', 1, theme.accent), ...line.slice(1)], width);
  // Inverse video would turn a solid bar into a hole.
  return marked.flatMap((part) =>
    (theme.cursor.inverse && /^[▀-▟]/.test(part.text)) || part.style.bg !== undefined
      ? part
      : restyled([part], theme.cursor),
  );
}
