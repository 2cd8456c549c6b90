/** Gathers, for each thread and each of its waits, what the rules that go by behaviour need to know. */

import { RowStore } from '../../base/row-store';
import { sum, Tally } from '../../base/tally';
import type { Resource, WaitEvidence } from '../../profile/evidence';
import { BLOCKED, NONE, type Profile, RUNNING, type WaitReason } from '../../profile/model';
import { classOfSyscall } from '../../profile/syscall-classes';
import { entryOf } from '../rows/memo';
import { sampleTimes } from '../rows/metrics';
import { killedHops, killFinder } from './kills';
import { type Reading, readWait } from './reasons';
import { type StackFacts, stackFactsOf } from './rule-matching';
import { stateOfWait } from './wait-state';

/** One stack with one piece of evidence, whichever threads waited there. */
export interface WaitSite {
  readonly stack: number;
  readonly evidence: WaitEvidence;
  readonly resource: Resource | undefined;
  readonly facts: StackFacts;
  reading: Reading;
}

/** One thread's waits at one site. */
export interface Place {
  /** In `Places.all`. */
  readonly index: number;
  readonly thread: number;
  readonly site: WaitSite;
  blockedNs: number;
  /** How many waits there were, and the longest. */
  count: number;
  longestNs: number;
  /** The time that each thread or interrupt brought to an end. */
  wakers?: Tally<number>;
  /** Its time on the paths of requests. */
  onPathsNs: number;
  /** Its thread had read a request before the recording began. */
  isInEarlyRequest: boolean;
}

/** What went on in other threads during a sample of the waits in one stack. */
interface Followed {
  ns: number;
  /** The waits that those threads were in. */
  readonly meanwhile: Tally<Place>;
}

export class Places {
  readonly all: Place[] = [];
  /** By thread. */
  readonly lifeNs: Float64Array;
  readonly runningNs: Float64Array;
  private readonly followed = new Map<number, Followed>();
  /** By stack plus one: the index of its first place, plus one. Most stacks have no other, and need no hash table. */
  private readonly firstPlaces: Int32Array;
  private readonly otherPlaceRows = new RowStore(3, 0);
  private readonly otherPlaces: Place[] = [];
  private readonly otherSiteRows = new RowStore(2, 0);
  private readonly otherSites: WaitSite[] = [];

  constructor(readonly profile: Profile) {
    const { samples, latencies } = profile;
    this.firstPlaces = new Int32Array(profile.stacks.length + 1);
    this.lifeNs = new Float64Array(profile.threads.length);
    this.runningNs = new Float64Array(profile.threads.length);
    const times = sampleTimes(profile);
    for (let row = 0; row < samples.length; row++) {
      this.lifeNs[samples.thread[row]] += times[row];
      if (samples.state[row] === RUNNING) this.runningNs[samples.thread[row]] += times[row];
      const place = samples.state[row] === BLOCKED ? this.at(samples, row) : undefined;
      if (place) place.blockedNs += times[row];
    }
    for (let row = 0; row < latencies.length; row++) {
      const place = isForCpu(profile, latencies.wait[row]) ? undefined : this.at(latencies, row);
      if (!place) continue;
      place.count += latencies.count[row];
      place.longestNs = Math.max(place.longestNs, latencies.maxNs[row]);
    }
    this.borrowLengths();
    this.addWakers();
    this.addPaths();
    this.addDelays();
  }

  /** `undefined` for a row with no evidence. */
  at(rows: Record<'thread' | 'stack' | 'evidence', Int32Array>, row: number): Place | undefined {
    const thread = rows.thread[row];
    const stack = rows.stack[row];
    const evidence = rows.evidence[row];
    if (evidence === NONE) return undefined;
    if (this.firstPlaces[stack + 1] === 0)
      this.firstPlaces[stack + 1] = this.add(thread, this.newSite(stack, evidence)).index + 1;
    const first = this.all[this.firstPlaces[stack + 1] - 1];
    const isFirstSite = first.site.evidence === this.profile.evidence[evidence];
    if (isFirstSite && first.thread === thread) return first;
    const { key } = this.otherPlaceRows;
    key[0] = thread;
    key[1] = stack;
    key[2] = evidence;
    const other = this.otherPlaceRows.find();
    this.otherPlaces[other] ??= this.add(thread, isFirstSite ? first.site : this.otherSite(stack, evidence));
    return this.otherPlaces[other];
  }

  /** The waits of other threads that went on during this one, each with its share. Undefined if too little was followed. */
  meanwhile({ site, blockedNs }: Place): [Place, number][] | undefined {
    const followed = this.followed.get(site.stack);
    if (!followed || followed.ns < blockedNs * LEAST_FOLLOWED_SHARE) return undefined;
    return [...followed.meanwhile].map(([other, ns]) => [other, ns / followed.ns]);
  }

  private add(thread: number, site: WaitSite): Place {
    const place = {
      index: this.all.length,
      thread,
      site,
      blockedNs: 0,
      count: 0,
      longestNs: 0,
      wakers: undefined,
      onPathsNs: 0,
      isInEarlyRequest: false,
    };
    this.all.push(place);
    return place;
  }

  private otherSite(stack: number, evidence: number): WaitSite {
    this.otherSiteRows.key[0] = stack;
    this.otherSiteRows.key[1] = evidence;
    const other = this.otherSiteRows.find();
    this.otherSites[other] ??= this.newSite(stack, evidence);
    return this.otherSites[other];
  }

  private newSite(stack: number, evidenceIndex: number): WaitSite {
    const evidence = this.profile.evidence[evidenceIndex];
    const resource = this.profile.resources[evidence.resource];
    const facts = stackFactsOf(this.profile, stack);
    return { stack, evidence, resource, facts, reading: readWait(evidence, resource, facts) };
  }

  /** When a large pool wakes at once, only some of its waits are sampled. The others were as long as those. */
  private borrowLengths(): void {
    const unsampled = this.all.filter(({ longestNs }) => longestNs === 0);
    const longestNs = new Map(unsampled.map(({ site }) => [site.stack, 0]));
    for (const { site, longestNs: ns } of this.all) {
      const soFarNs = longestNs.get(site.stack);
      if (soFarNs !== undefined) longestNs.set(site.stack, Math.max(ns, soFarNs));
    }
    for (const place of unsampled) place.longestNs = Math.min(place.blockedNs, longestNs.get(place.site.stack) ?? 0);
  }

  /** Only a request's own waits count, and not those of the threads that it waited for. */
  private addPaths(): void {
    const { pathParts, pathHops, requests, turns, endpoints } = this.profile;
    const isService = (row: number): boolean => endpoints[turns.endpoint[row]].role === 'service';
    // Only some requests are kept.
    const scale = sum(turns.ns.filter((_, row) => isService(row))) / (sum(requests.durationNs) || 1);
    for (let row = 0; row < pathParts.length; row++) {
      let hop = pathParts.via[row];
      if (pathParts.queued[row] || (hop === NONE && pathParts.state[row] !== BLOCKED)) continue;
      while (hop !== NONE && pathHops.parent[hop] !== NONE) hop = pathHops.parent[hop];
      const place = hop === NONE ? this.at(pathParts, row) : this.at(pathHops, hop);
      if (place) place.onPathsNs += pathParts.ns[row] * scale;
    }
  }

  private addDelays(): void {
    const { delays, pathHops } = this.profile;
    const killed = killedHops(this.profile);
    for (let row = 0; row < delays.length; row++) {
      let [hop, other] = [delays.via[row], delays.state[row] === BLOCKED ? this.at(delays, row) : undefined];
      if (hop === NONE || killed[hop]) continue;
      const isLost = delays.thread[row] === pathHops.thread[hop];
      if (isLost && pathHops.parent[hop] === NONE) continue;
      for (; pathHops.parent[hop] !== NONE; hop = pathHops.parent[hop]) other = this.at(pathHops, hop);
      const followed = entryOf(this.followed, pathHops.stack[hop], () => ({ ns: 0, meanwhile: new Tally() }));
      followed.ns += delays.ns[row];
      if (other) followed.meanwhile.add(other, delays.ns[row]);
    }
  }

  private addWakers(): void {
    const { wakeups } = this.profile;
    const isKill = killFinder(this.profile);
    for (let row = 0; row < wakeups.length; row++) {
      const place = this.at(wakeups, row);
      if (!place || wakeups.wakerThread[row] === NONE || isKill(wakeups.wakerStack[row])) continue;
      place.wakers ??= new Tally();
      place.wakers.add(wakeups.wakerThread[row], wakeups.ns[row]);
    }
  }
}

/** The kernel states these itself, so they are never read from evidence. */
export function isForCpu(profile: Profile, wait: number): boolean {
  return stateOfWait(profile, wait) !== BLOCKED;
}

/**
 * Of the longest waiter's time. With less followed, the rest could have gone to anything. Threads that wait together wait
 * for the same thing, so it takes no more to explain many.
 */
export const LEAST_FOLLOWED_SHARE = 0.3;

/** One misread path can touch an idle wait. */
const LEAST_SHARE_ON_PATHS = 0.1;

/** A worker's wait for its next job is on a path for as long as the handover takes. */
const LEAST_SHARE_BEYOND_HANDOVERS = 0.3;
const FOR_JOBS: readonly WaitReason[] = ['condition', 'semaphore', 'waiting', 'poll'];

/** Whether this is a way in which a thread can wait to be handed something to do. */
export function mayAwaitJob({ site }: Place): boolean {
  const { reading, evidence } = site;
  if (reading.reason === 'pipe') return classOfSyscall(evidence.syscall) === 'read';
  return FOR_JOBS.includes(reading.reason) && !serverRoleOf(site);
}

export function isInRequest(place: Place): boolean {
  const { site, onPathsNs, blockedNs, isInEarlyRequest } = place;
  const leastShare = mayAwaitJob(place) ? LEAST_SHARE_BEYOND_HANDOVERS : LEAST_SHARE_ON_PATHS;
  return isInEarlyRequest || onPathsNs > blockedNs * leastShare || site.evidence.traits.includes('in request');
}

/** The role of the socket through which this wait would bring new requests, if it is such a wait. */
export function serverRoleOf({ evidence, resource }: WaitSite): 'listening' | 'accepted' | undefined {
  if (resource?.kind !== 'socket' || (resource.role !== 'listening' && resource.role !== 'accepted')) return undefined;
  return classOfSyscall(evidence.syscall) === 'write' ? undefined : resource.role;
}

/** The threads that take requests or serve them. */
export function serversOf({ all }: Places): Set<number> {
  return new Set(all.filter((place) => isInRequest(place) || serverRoleOf(place.site)).map(({ thread }) => thread));
}
