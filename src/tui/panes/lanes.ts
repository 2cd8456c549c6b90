import { entryOf } from '../../aggregate/memo';
import { sampleTimes } from '../../aggregate/metrics';
import { NONE, type Profile, RUNNING } from '../../profile/model';
import { derived } from '../shown';
import type { TimeRange } from '../state';

/** A cell holds four times: running, runnable, blocked, and idle. */
export const CELL_PARTS = 4;
const IDLE = 3;

/** Rows of the timeline where the order of events is known, else of the samples, by thread in the order of ids. */
export function laneRows(profile: Profile): Map<number, number[]> {
  return derived(profile, 'lanes', () => {
    const table = profile.timeline.length > 0 ? profile.timeline : profile.samples;
    const rows = new Map<number, number[]>();
    for (let row = 0; row < table.length; row++) entryOf(rows, table.thread[row], () => []).push(row);
    const { threads } = profile;
    return new Map([...rows].sort(([a], [b]) => threads[a].pid - threads[b].pid || threads[a].tid - threads[b].tid));
  });
}

/** Calls `visit` with each stretch of a thread's time. A window's time is known only to lie somewhere inside it. */
export function eachStretch(
  profile: Profile,
  thread: number,
  visit: (startNs: number, endNs: number, density: number, row: number) => void,
): void {
  const { timeline, samples, windows } = profile;
  const times = sampleTimes(profile);
  for (const row of laneRows(profile).get(thread) ?? []) {
    if (timeline.length > 0) {
      visit(timeline.startNs[row], timeline.startNs[row] + Math.max(1, timeline.durationNs[row]), 1, row);
    } else {
      const { startNs, endNs } = windows[samples.window[row]];
      if (endNs > startNs) visit(startNs, endNs, times[row] / (endNs - startNs), row);
    }
  }
}

/** For each of `width` cells over a range, the share of it that the thread spent in each of the four ways. */
export function laneCells(profile: Profile, thread: number, { fromNs, toNs }: TimeRange, width: number): Float32Array {
  const { state, wait } = profile.timeline.length > 0 ? profile.timeline : profile.samples;
  const cells = new Float32Array(width * CELL_PARTS);
  const cellsPerNs = width / (toNs - fromNs);
  eachStretch(profile, thread, (startNs, endNs, density, row) => {
    const part = wait[row] !== NONE && profile.waits[wait[row]].idle ? IDLE : Math.max(RUNNING, state[row]);
    const start = Math.max(0, (startNs - fromNs) * cellsPerNs);
    const end = Math.min(width, (endNs - fromNs) * cellsPerNs);
    for (let cell = Math.floor(start); cell < end; cell++) {
      cells[cell * CELL_PARTS + part] += density * Math.max(0, Math.min(end, cell + 1) - Math.max(start, cell));
    }
  });
  return cells;
}
