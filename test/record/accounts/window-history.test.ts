import { expect, it } from 'vitest';
import {
  addToRow,
  COUNT,
  MAX_NS,
  newRows,
  rowCountOf,
  THREAD,
  TOTAL,
  WindowHistory,
} from '../../../src/record/accounts/window-history';

it('stays bounded over a long recording, keeps its totals, and keeps recent windows the finest', () => {
  const ledger = new WindowHistory();
  const WINDOWS = 3000;
  for (let window = 0; window < WINDOWS; window++) {
    const rows = newRows();
    rows.key[THREAD] = window % 3;
    addToRow(rows, 10, 1, window);
    ledger.add(window * 10, window * 10 + 10, rows);
  }
  const { windows } = ledger;
  const column = (index: number) => windows.flatMap(({ values }) => [...values[index]]);
  expect(windows.length).toBeLessThanOrEqual(120);
  expect(column(TOTAL).reduce((a, b) => a + b)).toBe(WINDOWS * 10);
  expect(column(COUNT).reduce((a, b) => a + b)).toBe(WINDOWS);
  expect(Math.max(...column(MAX_NS))).toBe(WINDOWS - 1);
  expect(windows.map(({ startNs }) => startNs)).toEqual([0, ...windows.slice(0, -1).map(({ endNs }) => endNs)]);
  expect(windows[0].recordedNs).toBeGreaterThan(5 * windows[windows.length - 1].recordedNs);
});

it('keeps fewer rows while it is watched, with the same total', () => {
  const [unwatched, watched] = [new WindowHistory(), new WindowHistory()];
  watched.noteWatched();
  for (let window = 0; window < 100; window++) {
    const rows = newRows();
    for (let thread = 0; thread < 1000; thread++) {
      rows.key[THREAD] = thread;
      addToRow(rows, 10, 1, 10);
    }
    for (const history of [unwatched, watched]) history.add(window * 10, window * 10 + 10, rows);
  }
  const totalOf = ({ windows }: WindowHistory) =>
    windows.flatMap(({ values }) => [...values[TOTAL]]).reduce((a, b) => a + b);
  expect([unwatched, watched].map(({ windows }) => rowCountOf(windows))).toEqual([60_000, 30_000]);
  expect([unwatched, watched].map(totalOf)).toEqual([1e6, 1e6]);
});
