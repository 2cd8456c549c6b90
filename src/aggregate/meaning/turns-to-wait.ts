/**
 * Finds the pools whose threads take turns to wait for a job: one holds a lock while it listens or reads a queue, and
 * the rest wait for that lock. They have no more to do than it has.
 */

import { sumOf, Tally } from '../../base/tally';
import { groupBy } from '../rows/memo';
import { poolKey } from '../rows/pools';
import { ownFunctionLister } from './function-ranks';
import { isInRequest, mayAwaitJob, type Place, type Places, serverRoleOf } from './places';

/** Of the longest follower's wait. The leader has the lock throughout, so it waits no less. */
const LEAST_LEADING_SHARE = 0.8;

/** By a follower's wait for the lock, the wait of the one who leads. */
export function findLeaders(places: Places): Map<Place, Place> {
  const { profile } = places;
  const leaders = new Map<Place, Place>();
  if (!places.all.some(({ site }) => site.reading.reason === 'lock')) return leaders;
  const ownFunctions = ownFunctionLister(profile);
  /** The function that asks for the lock, be it through a library, is the one that goes on to wait. */
  const isNextStep = (lockStack: number, waitStack: number): boolean => {
    const [locking, waiting] = [ownFunctions(lockStack), ownFunctions(waitStack)];
    const common = locking.findLastIndex((func) => waiting.includes(func));
    if (common < 0) return false;
    const { module } = profile.functions[locking[common]];
    return locking.slice(common + 1).every((func) => profile.functions[func].module !== module);
  };
  const byStack = (members: readonly Place[]): Place[][] => [...groupBy(members, ({ site }) => site.stack).values()];

  const outOfRequests = places.all.filter((place) => !isInRequest(place));
  for (const pool of groupBy(outOfRequests, ({ thread }) => poolKey(profile.threads[thread])).values()) {
    const queues = byStack(pool.filter(({ site }) => site.reading.reason === 'lock'));
    if (queues.length === 0) continue;
    const waits = byStack(pool.filter((place) => serverRoleOf(place.site) === 'listening' || mayAwaitJob(place)))
      .map((members) => ({ members, ns: sumOf(members, ({ blockedNs }) => blockedNs) }))
      .sort((a, b) => b.ns - a.ns);
    for (const followers of queues) {
      const waitedNs = new Tally<number>();
      for (const { thread, blockedNs } of followers) waitedNs.add(thread, blockedNs);
      const [longest = 0, longestNs = 0] = waitedNs.largest() ?? [];
      if (longestNs < places.lifeNs[longest] / 4) continue;
      const lead = waits.find(
        ({ members, ns }) =>
          ns >= longestNs * LEAST_LEADING_SHARE &&
          // Only one at a time has the lock.
          ns * LEAST_LEADING_SHARE <= places.lifeNs[longest] &&
          isNextStep(followers[0].site.stack, members[0].site.stack),
      );
      const leader = lead?.members.reduce((a, b) => (b.blockedNs > a.blockedNs ? b : a));
      if (leader) for (const follower of followers) leaders.set(follower, leader);
    }
  }
  return leaders;
}
