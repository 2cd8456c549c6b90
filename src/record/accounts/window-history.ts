import { RowStore } from '../../base/row-store';
import { sumOf } from '../../base/tally';

/** Kinds of row beyond the kernel's `enum amount_kind`: measured time for which no stack was taken in its window. */
export const UNSAMPLED_RUNNING = 16;
export const UNSAMPLED_RUNNABLE = 17;
export const UNSAMPLED_BLOCKED = 18;

/** Columns of a row's key. Sites are indexes in a `WaitSites`; threads are the kernel's ids for them. */
export const THREAD = 0;
export const SITE = 1;
export const KIND = 2;
/** A latency bucket, or an event's number. */
export const INDEX = 3;
/** How the row's amount came by its stack: `MEASURED`, `SAMPLED` or `BORROWED`. */
export const BASIS = 4;
export const WAKER_THREAD = 5;
export const WAKER_SITE = 6;
const KEY_COUNT = 7;

/** Columns of its values. */
export const TOTAL = 0;
export const COUNT = 1;
export const MAX_NS = 2;
const VALUE_COUNT = 3;

/** The amounts of one stretch of time, in the kernel's own terms. */
export interface WindowAmounts {
  readonly startNs: number;
  readonly endNs: number;
  /** Less than its span when it covers a pause. */
  readonly recordedNs: number;
  readonly keys: readonly Int32Array[];
  readonly values: readonly Float64Array[];
}

export function rowCountOf(windows: readonly WindowAmounts[]): number {
  return sumOf(windows, ({ keys }) => keys[THREAD].length);
}

export function newRows(capacity?: number): RowStore {
  return new RowStore(KEY_COUNT, VALUE_COUNT, capacity);
}

/** Adds to the row whose key has been filled in. */
export function addToRow(rows: RowStore, total: number, count: number, maxNs: number): void {
  const row = rows.find();
  const { values } = rows;
  values[TOTAL][row] += total;
  values[COUNT][row] += count;
  if (maxNs > values[MAX_NS][row]) values[MAX_NS][row] = maxNs;
}

const MAX_WINDOWS = 120;
const MIN_WINDOWS = 4;
/** Every checkpoint goes through all of them. */
const MAX_ROWS = 60_000;
/** So does every refresh of the live UI, five times as often, and between keys. */
const MAX_WATCHED_ROWS = 30_000;
/** Fewer changed rows than this wait until their window merges with another. */
const SHARE_WORTH_MERGING = 1 / 8;

/** A recording's windows. They merge as it grows, the oldest most, so that it stays bounded. */
export class WindowHistory {
  /** Replaced, never changed, so a snapshot can hold on to it. */
  windows: readonly WindowAmounts[] = [];
  private maxRows = MAX_ROWS;

  noteWatched(): void {
    this.maxRows = MAX_WATCHED_ROWS;
  }

  add(startNs: number, endNs: number, rows: RowStore): void {
    const keys = rows.copyKeys();
    const windows = [...this.windows, { startNs, endNs, recordedNs: endNs - startNs, keys, values: rows.copyValues() }];
    // At most two merges for each window added, which spreads out the work when rows do not merge well.
    for (let merges = 0; merges < 2 && windows.length > MIN_WINDOWS; merges++) {
      if (windows.length <= MAX_WINDOWS && rowCountOf(windows) <= this.maxRows) break;
      const at = leastTelling(windows);
      windows.splice(at, 2, merge(windows.slice(at, at + 2)));
    }
    this.windows = windows;
  }

  /** Puts new indexes in two columns, such as a thread's and its waker's. Rows that become equal add up, if many can. */
  renumber(columns: readonly number[], renumbered: (index: number) => number): void {
    this.windows = this.windows.map((window) => {
      const keys = [...window.keys];
      let changedCount = 0;
      for (const column of columns) {
        const old = window.keys[column];
        for (let row = 0, index = 0; row < old.length; row++) {
          if (row === 0 || old[row] !== old[row - 1]) index = renumbered(old[row]);
          if (index === old[row]) continue;
          if (keys[column] === old) keys[column] = old.slice();
          keys[column][row] = index;
          changedCount++;
        }
      }
      if (changedCount === 0) return window;
      return changedCount > keys[THREAD].length * SHARE_WORTH_MERGING
        ? merge([{ ...window, keys }])
        : { ...window, keys };
    });
  }

  clear(): void {
    this.windows = [];
  }
}

/** The pair of neighbours that is shortest for its age. */
function leastTelling(windows: readonly WindowAmounts[]): number {
  const nowNs = windows[windows.length - 1].endNs;
  const coarseness = windows.slice(1).map((second, at) => {
    const { startNs } = windows[at];
    return (second.endNs - startNs) / Math.sqrt(nowNs - startNs);
  });
  return coarseness.indexOf(Math.min(...coarseness));
}

function merge(windows: readonly WindowAmounts[]): WindowAmounts {
  const rows = newRows(rowCountOf(windows));
  for (const { keys, values } of windows) {
    for (let row = 0; row < keys[THREAD].length; row++) {
      for (let column = 0; column < KEY_COUNT; column++) rows.key[column] = keys[column][row];
      addToRow(rows, values[TOTAL][row], values[COUNT][row], values[MAX_NS][row]);
    }
  }
  const recordedNs = windows.reduce((sum, window) => sum + window.recordedNs, 0);
  const [{ startNs }, { endNs }] = [windows[0], windows[windows.length - 1]];
  return { startNs, endNs, recordedNs, keys: rows.copyKeys(), values: rows.copyValues() };
}
