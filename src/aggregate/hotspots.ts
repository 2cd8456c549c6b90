import { NONE, type Profile, type WaitReason } from '../profile/model';
import { entryOf } from './memo';
import { metricOf } from './metrics';
import { labelOf, ownFunctionFinder } from './own-function';
import { leafFunctions } from './stack-table';
import { Tally } from './tally';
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
  readonly details: readonly (readonly [string, number])[];
  readonly byThread: Tally<number>;
}

/** The profile in the programmer's terms: which function, doing what. Largest first. */
export function hotspotsOf(profile: Profile): Hotspot[] {
  const { samples, waits } = profile;
  const { values } = metricOf(profile);
  const functionOf = ownFunctionFinder(profile);
  const leaves = leafFunctions(profile);
  const kinds = new Map<string, number>([['running', 0]]);
  const kindOf = waits.map(({ reason, idle }) => entryOf(kinds, `${idle} ${reason}`, () => kinds.size));
  const spots = new Map<number, { row: number; value: number; details: Tally<number>; byThread: Tally<number> }>();
  for (let row = 0; row < samples.length; row++) {
    if (values[row] === 0) continue;
    const stack = samples.stack[row];
    const wait = samples.wait[row];
    // An import can say that a thread was blocked without saying why.
    const kind = wait === NONE ? kinds.size + samples.state[row] + 1 : kindOf[wait];
    const key = (functionOf(stack) + 1) * (kinds.size + 4) + kind;
    const spot = entryOf(spots, key, () => ({ row, value: 0, details: new Tally(), byThread: new Tally() }));
    spot.value += values[row];
    spot.byThread.add(samples.thread[row], values[row]);
    spot.details.add(wait !== NONE || stack === NONE ? wait : leaves[stack], values[row]);
  }
  return [...spots.values()]
    .sort((a, b) => b.value - a.value)
    .map(({ row, value, details, byThread }) => {
      const func = functionOf(samples.stack[row]);
      const wait = samples.wait[row];
      const detailOf = (index: number): string => (wait === NONE ? labelOf(profile, index) : waits[index].resource);
      return {
        func,
        name: labelOf(profile, func),
        state: wait === NONE ? samples.state[row] : stateOfWait(profile, wait),
        reason: wait === NONE ? undefined : waits[wait].reason,
        idle: wait !== NONE && waits[wait].idle,
        value,
        details: details.ranked().map(([index, part]) => [detailOf(index), part] as const),
        byThread,
      };
    });
}
