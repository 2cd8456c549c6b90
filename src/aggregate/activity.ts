import { NONE, type Profile } from '../profile/model';
import { entryOf } from './memo';
import { ownFunctionFinder } from './own-function';
import { Tally } from './tally';

/** Running or one kind of wait, with the program's own function in which most of it was spent. */
export interface Activity {
  /** `NONE` for running. */
  readonly wait: number;
  readonly func: number;
  readonly ns: number;
}

export class ActivityCollector {
  private readonly byWait = new Map<number, Tally<number>>();
  private readonly functionOf: (stack: number) => number;

  constructor(profile: Profile) {
    this.functionOf = ownFunctionFinder(profile);
  }

  add(wait: number, stack: number, ns: number): void {
    if (ns !== 0) entryOf(this.byWait, wait, () => new Tally<number>()).add(this.functionOf(stack), ns);
  }

  /** Largest first. */
  activities(): Activity[] {
    return [...this.byWait]
      .map(([wait, functions]) => {
        let ns = 0;
        for (const part of functions.values()) ns += part;
        return { wait, func: functions.largest()?.[0] ?? NONE, ns };
      })
      .sort((a, b) => b.ns - a.ns);
  }
}
