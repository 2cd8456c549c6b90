import type { Profile } from '../../profile/model';
import { RowStore } from '../../profile/row-store';
import { functionLabel } from '../../profile/stacks';
import { printable } from '../../text/printable';
import type { ExportContext } from '../exporters';
import { NamedStacks } from '../named-stacks';

/** The format has no escapes. */
function foldedName(name: string): string {
  return printable(name).replaceAll(';', ':');
}

/** One line for each thread name and stack, sorted. Time is in whole microseconds. */
export function* writeFolded(profile: Profile, { metric }: ExportContext): Generator<string> {
  const { samples } = profile;
  const stacks = new NamedStacks(profile, (func) => foldedName(functionLabel(profile.functions[func])));
  const threadNames = profile.threads.map(({ name }) => stacks.intern(foldedName(name)));
  const totals = new RowStore(2, 1);
  for (let row = 0; row < samples.length; row++) {
    totals.key[0] = threadNames[samples.thread[row]];
    totals.key[1] = stacks.nodeOf(samples.stack[row]);
    const total = totals.find();
    totals.values[0][total] += samples.values[metric][row];
  }

  const isTime = profile.metrics[metric].unit === 'nanoseconds';
  const lines: string[] = [];
  let exactUs = 0;
  for (let row = 0; row < totals.length; row++) {
    let count = totals.values[0][row];
    if (count <= 0) continue;
    if (isTime) {
      // Rounding the running sum keeps the total exact, however many stacks are shorter than a microsecond.
      const writtenUs = Math.round(exactUs);
      exactUs += count / 1e3;
      count = Math.round(exactUs) - writtenUs;
    } else if (!Number.isInteger(count)) {
      count = Number(count.toFixed(6));
    }
    if (count === 0) continue;
    const names = [totals.keys[0][row], ...stacks.path(totals.keys[1][row])].map((name) => stacks.names[name]);
    lines.push(`${(names[0] ? names : names.slice(1)).join(';') || '[unknown]'} ${count}\n`);
  }
  yield* lines.sort();
}
