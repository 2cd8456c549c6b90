import type { Profile } from '../profile/model';
import { entryOf } from './memo';
import { labelOf, ownFunctionFinder } from './own-function';
import { sameReading } from './stack-table';
import { Tally } from './tally';

export interface StackTime {
  readonly stack: number;
  readonly ns: number;
}

/** Time grouped by the program's own function. */
export interface Site {
  readonly func: number;
  readonly name: string;
  readonly ns: number;
  /** The site's largest stack. */
  readonly stack: number;
  readonly threads: readonly number[];
  readonly nsByThread: ReadonlyMap<number, number>;
}

/** Collects time by stack and thread, and gives it back largest first. */
export class SiteCollector {
  private readonly nsByStack = new Tally<number>();
  private readonly threadsByFunction = new Map<number, Tally<number>>();
  private readonly functionOf: (stack: number) => number;

  constructor(private readonly profile: Profile) {
    this.functionOf = ownFunctionFinder(profile);
  }

  add(thread: number, stack: number, ns: number): void {
    this.nsByStack.add(stack, ns);
    entryOf(this.threadsByFunction, this.functionOf(stack), () => new Tally<number>()).add(thread, ns);
  }

  stacks(): StackTime[] {
    const same = sameReading(this.profile);
    const merged = new Tally<number>();
    for (const [stack, ns] of this.nsByStack) merged.add(same(stack), ns);
    return merged.ranked().map(([stack, ns]) => ({ stack, ns }));
  }

  sites(): Site[] {
    const sites = new Map<number, { ns: number; stack: number; stackNs: number }>();
    for (const [stack, ns] of this.nsByStack) {
      const site = entryOf(sites, this.functionOf(stack), () => ({ ns: 0, stack, stackNs: ns }));
      site.ns += ns;
      if (ns > site.stackNs) Object.assign(site, { stack, stackNs: ns });
    }
    return [...sites]
      .map(([func, { ns, stack }]) => {
        const nsByThread = this.threadsByFunction.get(func) ?? new Tally<number>();
        return { func, name: labelOf(this.profile, func), ns, stack, threads: [...nsByThread.keys()], nsByThread };
      })
      .sort((a, b) => b.ns - a.ns);
  }
}

export function timeByThread(sites: readonly Pick<Site, 'nsByThread'>[]): Tally<number> {
  const threads = new Tally<number>();
  for (const site of sites) for (const [thread, ns] of site.nsByThread) threads.add(thread, ns);
  return threads;
}
