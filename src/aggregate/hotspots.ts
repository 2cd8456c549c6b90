import { NONE, type Profile, type WaitReason } from '../profile/model';
import { Groups } from './groups';
import { entryOf } from './memo';
import { metricOf } from './metrics';
import { labelOf, ownFunctionFinder } from './own-function';
import { leafFunctions } from './stack-table';
import type { Tally } from './tally';
import { stateOfWait } from './wait-state';

/** One of the program's own functions, running or waiting for one reason. Values are in the default metric. */
export interface Hotspot {
  readonly func: number;
  readonly name: string;
  readonly state: number;
  /** `undefined` while running. */
  readonly reason: WaitReason | undefined;
  readonly idle: boolean;
  readonly value: number;
  /** What it waited on, or while running the innermost functions. Largest first. */
  details(): (readonly [string, number])[];
  byThread(): Tally<number>;
}

/** The profile in the programmer's terms: which function, doing what. Largest first. */
export function hotspotsOf(profile: Profile): Hotspot[] {
  const { samples, waits } = profile;
  const { values } = metricOf(profile);
  const functionOf = ownFunctionFinder(profile);
  const leaves = leafFunctions(profile);
  const kinds = new Map<string, number>();
  const kindOf = waits.map(({ reason, idle }) => entryOf(kinds, `${idle} ${reason}`, () => kinds.size));
  const spots = new Groups();
  for (let row = 0; row < samples.length; row++) {
    if (values[row] === 0) continue;
    // An import can say that a thread was blocked without saying why.
    const kind = samples.wait[row] === NONE ? kinds.size + samples.state[row] + 1 : kindOf[samples.wait[row]];
    spots.add((functionOf(samples.stack[row]) + 1) * (kinds.size + 4) + kind, row, values[row]);
  }

  const detailOf = (row: number): number =>
    samples.wait[row] !== NONE || samples.stack[row] === NONE ? samples.wait[row] : leaves[samples.stack[row]];
  return spots.ranked().map((spot) => {
    const row = spots.someItem(spot);
    const func = functionOf(samples.stack[row]);
    const wait = samples.wait[row];
    return {
      func,
      name: labelOf(profile, func),
      state: wait === NONE ? samples.state[row] : stateOfWait(profile, wait),
      reason: wait === NONE ? undefined : waits[wait].reason,
      idle: wait !== NONE && waits[wait].idle,
      value: spots.sums[spot],
      details: () =>
        spots
          .divide(spot, detailOf, values)
          .ranked()
          .map(([index, part]) => [wait === NONE ? labelOf(profile, index) : waits[index].resource, part]),
      byThread: () => spots.divide(spot, (each) => samples.thread[each], values),
    };
  });
}
