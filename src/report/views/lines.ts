import { type LineRow, lineTable } from '../../aggregate/lines';
import { sumOf } from '../../aggregate/tally';
import { formatPercent } from '../../text/quantities';
import { type MetricData, metricData, rounder } from '../json-values';
import { printLeftOut } from '../text/frame';
import { printTable } from '../text/table';
import { limited, tableLimit, type View } from '../view';
import { costColumns } from './functions';

export interface LinesData extends MetricData {
  lines: { function: string; file?: string; line?: number; self: number; total: number }[];
}

export const linesView: View<LinesData> = {
  data(profile, { sort, limit }) {
    const metric = metricData(profile);
    const round = rounder(metric.unit);
    const lines = limited(lineTable(profile, sort), limit)[0].map((row) => ({
      function: row.name,
      file: row.file || undefined,
      line: row.line || undefined,
      self: round(row.self),
      total: round(row.total),
    }));
    return { ...metric, lines };
  },

  print(page, profile, options) {
    const { unit, total } = metricData(profile);
    const all = lineTable(profile, options.sort);
    const numbered = all.filter((row) => row.line > 0);
    if (numbered.length === 0) {
      page.paragraph(
        'This profile has no line numbers. Build with -g, or install the debug symbols, and record again.',
      );
      return;
    }
    const [rows, rest] = limited(numbered, tableLimit(page, options));
    const selfShare = (some: readonly LineRow[]): string =>
      formatPercent(
        sumOf(some, (row) => row.self),
        total,
      );
    printTable(page, rows, [
      ...costColumns('self', unit, total),
      ...costColumns('total', unit, total),
      { header: 'FUNCTION', kind: 'name', cell: (row) => row.name },
      { header: 'LINE', kind: 'path', cell: (row) => `${row.file || '?'}:${row.line}` },
    ]);
    page.gap();
    printLeftOut(page, rest.length, ['line'], `${selfShare(rest)} of self`);
    const bare = all.filter((row) => row.line === 0 && row.self !== 0);
    if (bare.length > 0) page.paragraph(`Left out: ${selfShare(bare)} of self, in code with no line numbers.`, 'dim');
  },
};
