import { metricOf } from '../../aggregate/metrics';
import { sameReading } from '../../aggregate/stack-table';
import type { Profile } from '../../profile/model';
import { RowStore } from '../../profile/row-store';
import { functionLabel, stackFrames } from '../../profile/stacks';
import { printable } from '../../text/printable';

/** The format has no escapes. */
function foldedName(name: string): string {
  return printable(name).replaceAll(';', ':');
}

/** One line for each thread name and stack, sorted. Time is in whole microseconds. */
export function writeFolded(profile: Profile): string[] {
  const { samples, frames } = profile;
  const { values, unit } = metricOf(profile);
  const labels = profile.functions.map((func) => foldedName(functionLabel(func)));
  const threadNames = profile.threads.map(({ name }) => foldedName(name));
  const threadByName = new Map(threadNames.map((name, thread) => [name, thread]));
  const same = sameReading(profile);
  const totals = new RowStore(2, 1);
  for (let row = 0; row < samples.length; row++) {
    totals.key[0] = threadByName.get(threadNames[samples.thread[row]]) ?? 0;
    totals.key[1] = same(samples.stack[row]);
    const total = totals.find();
    totals.values[0][total] += values[row];
  }

  const lines: string[] = [];
  let exactUs = 0;
  for (let row = 0; row < totals.length; row++) {
    let count = totals.values[0][row];
    if (unit === 'nanoseconds') {
      // Rounding the running sum keeps the total exact, however many stacks are shorter than a microsecond.
      const writtenUs = Math.round(exactUs);
      exactUs += count / 1e3;
      count = Math.round(exactUs) - writtenUs;
    } else if (!Number.isInteger(count)) {
      count = Number(count.toFixed(6));
    }
    if (count === 0) continue;
    const threadName = threadNames[totals.keys[0][row]];
    const names = stackFrames(profile, totals.keys[1][row]).map((frame) => labels[frames.func[frame]]);
    lines.push(`${(threadName ? [threadName, ...names] : names).join(';') || '[unknown]'} ${count}\n`);
  }
  return lines.sort();
}
