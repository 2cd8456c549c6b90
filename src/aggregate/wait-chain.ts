import { BLOCKED, NONE, type Profile } from '../profile/model';
import { type Activity, ActivityCollector } from './activity';
import { contextOf } from './filter';
import type { LockRow } from './locks';
import { entryOf } from './memo';
import { sampleTimes } from './metrics';
import { ownFunctionFinder } from './own-function';
import { leafFunctions, namesakes, stacksContaining } from './stack-table';
import { sumOf } from './tally';
import { type Party, type WakeupRow, wakerTable } from './wakers';

/** What a waker or a holder mostly did while others waited for it. */
export interface Meanwhile extends Activity {
  /** Of what it did in that time, from 0 to 1. */
  readonly share: number;
  /** From a timeline. Otherwise estimated, from its time under the code that it woke the others from. */
  readonly exact: boolean;
}

export interface ChainLink extends Meanwhile {
  readonly who: Party;
}

type Place = Pick<Party, 'threads' | 'stack' | 'func'>;

const LONGEST_CHAIN = 4;

function fromTimeline(profile: Profile, sleeper: Place, waker: Place): Activity[] {
  const { timeline } = profile;
  const functionOf = ownFunctionFinder(profile);
  const [sleepers, wakers] = [new Set(sleeper.threads), new Set(waker.threads)];
  const sleeps: number[] = [];
  const rowsOfWaker = new Map<number, number[]>();
  for (let row = 0; row < timeline.length; row++) {
    const thread = timeline.thread[row];
    if (wakers.has(thread)) entryOf(rowsOfWaker, thread, () => []).push(row);
    const isSleep = timeline.state[row] === BLOCKED && sleepers.has(thread) && wakers.has(timeline.wakerThread[row]);
    if (isSleep && functionOf(timeline.stack[row]) === sleeper.func) sleeps.push(row);
  }
  for (const rows of rowsOfWaker.values()) rows.sort((a, b) => timeline.startNs[a] - timeline.startNs[b]);

  const endOf = (row: number): number => timeline.startNs[row] + timeline.durationNs[row];
  const collector = new ActivityCollector(profile);
  for (const sleep of sleeps) {
    const rows = rowsOfWaker.get(timeline.wakerThread[sleep]) ?? [];
    let [low, high] = [0, rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endOf(rows[middle]) <= timeline.startNs[sleep]) low = middle + 1;
      else high = middle;
    }
    for (; low < rows.length && timeline.startNs[rows[low]] < endOf(sleep); low++) {
      const row = rows[low];
      const ns = Math.min(endOf(row), endOf(sleep)) - Math.max(timeline.startNs[row], timeline.startNs[sleep]);
      collector.add(timeline.wait[row], timeline.stack[row], ns);
    }
  }
  return collector.activities();
}

/** Climbs the waker's stack to the first function that has enough of its time to account for the wait. */
function fromTotals(profile: Profile, waker: Place, neededNs: number, ownWait: number): Activity[] {
  const { samples, stacks } = profile;
  const times = sampleTimes(profile);
  const wakers = new Set(waker.threads);
  const leaves = leafFunctions(profile);
  const first = namesakes(profile);
  // While a thread holds a lock it is not waiting for that same lock.
  const isOwnLock = (wait: number): boolean =>
    wait !== NONE && wait === ownWait && profile.waits[wait].reason === 'lock';
  const rows: number[] = [];
  for (let row = 0; row < samples.length; row++) {
    if (wakers.has(samples.thread[row]) && !isOwnLock(samples.wait[row])) rows.push(row);
  }

  let at = waker.stack;
  while (at !== NONE && leaves[at] !== waker.func) at = stacks.parent[at];
  let chosen = rows;
  for (let tries = 0; at !== NONE && tries < 12; at = stacks.parent[at], tries++) {
    const func = leaves[at];
    const contains = stacksContaining(
      profile,
      Uint8Array.from(first, (each) => Number(each === func)),
    );
    const under = rows.filter((row) => contains[samples.stack[row]] === 1);
    if (sumOf(under, (row) => times[row]) >= neededNs / 2) {
      chosen = under;
      break;
    }
  }
  const collector = new ActivityCollector(profile);
  for (const row of chosen) collector.add(samples.wait[row], samples.stack[row], times[row]);
  return collector.activities();
}

/** `undefined` for an interrupt, and for a thread that was not recorded. */
export function meanwhile(
  profile: Profile,
  { sleeper, waker, ns, wait }: { sleeper: Place; waker: Place; ns: number; wait: number },
): Meanwhile | undefined {
  const context = contextOf(profile);
  if (!waker.threads.some((thread) => context.threads[thread].role === 'target')) return undefined;
  const timed = fromTimeline(context, sleeper, waker);
  const exact = timed.length > 0;
  const activities = exact ? timed : fromTotals(context, waker, ns / Math.max(1, sleeper.threads.length), wait);
  if (activities.length === 0) return undefined;
  return { ...activities[0], share: activities[0].ns / sumOf(activities, (each) => each.ns), exact };
}

/** A waited for B; B was meanwhile waiting for C, and C for the disk. The first link is B. */
export function waitChain(profile: Profile, wakeup: WakeupRow, all?: readonly WakeupRow[]): ChainLink[] {
  const chain: ChainLink[] = [];
  let pairs = all;
  for (let next: WakeupRow | undefined = wakeup; next && chain.length < LONGEST_CHAIN; ) {
    const who: Party = next.waker;
    const doing = meanwhile(profile, next);
    if (!doing || chain.some((link) => link.who.name === who.name && link.func === doing.func)) break;
    chain.push({ ...doing, who });
    if (doing.wait === NONE || (who.name === wakeup.sleeper.name && doing.func === wakeup.sleeper.func)) break;
    pairs ??= chainContext(profile);
    next = pairs.find(
      ({ sleeper, wait }) =>
        wait === doing.wait &&
        sleeper.func === doing.func &&
        sleeper.threads.some((each) => who.threads.includes(each)),
    );
  }
  return chain;
}

/** The pairs that chains are followed through. Pass it to `waitChain` when following many. */
export function chainContext(profile: Profile): WakeupRow[] {
  return wakerTable(contextOf(profile));
}

/** What the chief holder of a lock did with it. */
export function whileHolding(profile: Profile, lock: LockRow): Meanwhile | undefined {
  const [[sleeper], [waker]] = [lock.waiterSites, lock.holderSites];
  if (!sleeper || !waker) return undefined;
  const wait = profile.waits.findIndex(({ reason, resource }) => reason === 'lock' && resource === lock.name);
  return meanwhile(profile, { sleeper, waker, ns: waker.ns, wait });
}
