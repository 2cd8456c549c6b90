import { atOnce, type Work } from '../../base/slices';
import { sumOf } from '../../base/tally';
import { formatDuration } from '../../base/text/quantities';
import { shellWord } from '../../base/text/shell';
import { NONE, type Profile } from '../../profile/model';
import { Activities, FOR_OTHER_THREADS } from '../causes/activities';
import { type Cause, Causes, lockOf, type Victim } from '../causes/causes';
import { bucketsByEndpoint } from '../requests/latencies';
import { metricOf } from '../rows/metrics';
import type { Hotspot } from '../tables/hotspots';
import { sumSplits, threadGroups } from '../tables/threads';
import type { Candidate, FindingKind } from './candidate';
import { CauseWords } from './cause-words';
import { pauseClause, withCollections } from './collector-pauses';
import { queueing, throttling } from './cpu-waits';
import { withBlockedLoops } from './event-loop';
import { hotFunctions, runningSpots } from './hot-functions';
import { longTails } from './long-tails';
import { deadlockPhrase, percent } from './phrases';
import { serviceFigures, unfollowedClients } from './service';
import { requestFindings } from './slow-requests';
import { restingWaits, type Stuck, stuckThreads, suspectedDeadlock } from './stuck';
import { unseenOf } from './unseen';

export interface Finding {
  readonly kind: FindingKind;
  /** A sentence or two. It holds names from the profiled program. */
  readonly text: string;
  /** The view that shows more, and the command that prints it. */
  readonly view: Candidate['view'];
  readonly command: string;
  /** The function that the finding is about, or `NONE`. */
  readonly func: number;
}

const MOST_FINDINGS = 5;
/** Of the recording's length: less is trivial, whatever else went on. */
const LEAST_TIME_SHARE = 0.03;
/** Of the weightiest finding. */
const LEAST_WEIGHT_SHARE = 0.1;
/** One request in a hundred is little of the time, however much it matters to those who wait for it. */
const LEAST_TAIL_SHARE = 0.01;
const HOUSEKEEPING_LOAD = 0.1;
const WEIGHT_OF_A_PART = 0.45;
/** A server's busiest thread may want a CPU for this much of the time before requests have to wait for it. */
const HEALTHY_LOAD = 0.7;
/** Requests that each compute for longer are held up by that. */
const HEALTHY_CPU_NS = 20e6;

function weightiest(candidates: readonly Candidate[]): Candidate[] {
  const ranked = candidates.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight);
  const leastShare = ({ kind }: Candidate): number =>
    kind === 'slow requests' || kind === 'long tail' ? LEAST_TAIL_SHARE : LEAST_WEIGHT_SHARE;
  return ranked.filter((each) => each.weight >= ranked[0].weight * leastShare(each));
}

function mostlyWaiting(profile: Profile): Candidate[] {
  const { runningNs, blockedNs, wallNs } = sumSplits(threadGroups(profile));
  // A program that keeps a CPU busy is not waiting, however many parked threads it has.
  const busy = runningNs > profile.meta.durationNs / 2;
  if (profile.meta.hasOffCpu || blockedNs <= wallNs / 2 || busy) return [];
  const text = (): string =>
    `The program mostly waits: its threads were blocked ${percent(blockedNs, wallNs)} of the time, and this ` +
    'recording shows only where they ran. Record with --off-cpu to see where they wait.';
  return [{ kind: 'mostly waiting', view: 'threads', weight: 0, text }];
}

function unseen(profile: Profile): Candidate[] {
  const sentences = unseenOf(profile);
  return sentences.length === 0 ? [] : [{ kind: 'unseen', view: 'tree', weight: 0, text: () => sentences.join(' ') }];
}

/** The findings of a profile that has waits. */
class WallTimeFindings {
  private readonly words: CauseWords;
  private readonly running: Hotspot[];
  private readonly leastNs: number;

  constructor(
    private readonly profile: Profile,
    private readonly causes: Causes,
  ) {
    this.words = new CauseWords(this.causes);
    this.running = runningSpots(profile);
    this.leastNs = profile.meta.durationNs * LEAST_TIME_SHARE;
  }

  candidates(): Candidate[] {
    const { profile, causes } = this;
    const deadlocks = profile.deadlocks.slice(0, 2).map((cycle): Stuck => {
      const text = (): string => `Deadlock: ${deadlockPhrase(profile, cycle)}.`;
      return { kind: 'deadlock', view: 'locks', weight: 0, text, threads: cycle.map(({ thread }) => thread) };
    });
    const certain = deadlocks.length > 0 ? deadlocks : stuckThreads(causes.context);
    if (certain[0]?.kind === 'stuck') return [...certain, ...unseen(profile)];
    const large = causes.all.filter(({ ns }) => ns >= this.leastNs);
    const stuck = certain.length > 0 ? certain : suspectedDeadlock(causes.context, large);
    const deadlocked = new Set(profile.deadlocks.flat().map(({ lock }) => causes.activities.ofLock(lock)));
    const stopped = new Set(stuck.flatMap(({ threads }) => threads));
    const isTold = ({ end, isSure }: Cause): boolean =>
      deadlocked.has(end) ||
      (stuck.length > 0 && (!isSure || (end.all.ns > 0 && end.all.threads.every((thread) => stopped.has(thread)))));
    const telling = large.filter((cause) => !isTold(cause) && !this.isOwnService(cause) && !this.isStarvedCall(cause));
    const serves = profile.waits.some(({ why }) => why === 'listener' || why === 'between requests');
    const hasRequests = causes.requestNs > 0;
    // Where requests would have been seen, a little running is the server's own housekeeping.
    const leastRunNs = serves && profile.meta.hasLocks ? profile.meta.durationNs * HOUSEKEEPING_LOAD : 0;
    const signs = telling.filter(({ end, ns }) => end.doing !== 'running' || ns >= leastRunNs);
    const hasWork = signs.some(({ isSure }) => isSure) || withBlockedLoops(profile, [], this.leastNs).length > 0;
    if (stuck.length === 0 && !hasWork && !hasRequests && this.isIdle(signs, serves)) {
      const unfollowed = unfollowedClients(causes.context);
      return unfollowed.length > 0 ? unfollowed : [this.idleness(serves)];
    }
    const resting = stuck.length > 0 || hasWork || hasRequests ? undefined : restingWaits(causes.context);
    if (resting) return [this.idleness(false, resting)];

    const chief = telling.filter(({ isBystander }) => !isBystander);
    const ranked = this.ranked(chief.length > 0 || hasRequests ? chief : telling);
    const isHealthy = stuck.length === 0 && ranked.every(({ kind }) => kind === 'hot function') && !this.isBoundByCpu();
    const figures = serviceFigures(profile, this.running, isHealthy);
    const notes = unseen(profile);
    if (isHealthy && figures.length > 0) return [...figures, ...notes];
    return [...[...stuck, ...ranked].slice(0, MOST_FINDINGS - figures.length - notes.length), ...figures, ...notes];
  }

  /** What the calls waited for is in the requests that they became. */
  private isOwnService({ end, requestNs }: Cause): boolean {
    const isServed = this.profile.endpoints.some(({ role, address }) => role === 'service' && address === end.on);
    return isServed && requestNs === 0 && this.causes.requestNs >= end.all.ns / 2;
  }

  /** A task is said to be in a system call for as long as its thread waits for a CPU to return from one. */
  private isStarvedCall({ end, ns }: Cause): boolean {
    return end.doing === 'system call' && sumSplits(threadGroups(this.profile)).runnableNs >= ns;
  }

  private isIdle(telling: readonly Cause[], serves: boolean): boolean {
    const { idleNs, foldedNs } = sumSplits(threadGroups(this.profile));
    const isResting = idleNs + foldedNs > this.profile.meta.durationNs / 2;
    // Where requests were followed, a read with no call open is a subscriber's.
    const mayBeWork = ({ end }: Cause): boolean =>
      this.profile.waits[end.all.chief('wait')]?.call === 'write' ||
      (!FOR_OTHER_THREADS.includes(end.doing) &&
        this.causes.recurs(end) &&
        !(end.doing === 'socket' && this.profile.meta.hasLocks));
    return isResting && (serves ? !telling.some(mayBeWork) : telling.length === 0);
  }

  private idleness(serves: boolean, waits?: string): Candidate {
    const text = (): string => {
      const ranNs = sumOf(this.running, ({ value }) => value);
      const subject = serves
        ? 'The server is idle: it waits for clients, and its threads'
        : 'The program is idle: its threads';
      const sentence = `${subject} had next to nothing to do (${ranNs > 0 ? `${formatDuration(ranNs)} of` : 'no'} CPU time)${waits ? `: ${waits}` : ''}. Record while it is under load.`;
      const advice =
        serves && !this.profile.meta.hasLocks ? ['If it was, add --locks, which follows its requests.'] : [];
      return [sentence, ...advice, ...unseenOf(this.causes.context)].join(' ');
    };
    return { kind: 'idle', view: 'waits', weight: 0, flags: ['--idle'], text };
  }

  private isBoundByCpu(): boolean {
    const mostNs = this.profile.meta.durationNs * HEALTHY_LOAD;
    const lives = [...this.causes.lives.values()];
    const count = sumOf([...bucketsByEndpoint(this.profile)], ([endpoint, buckets]) =>
      this.profile.endpoints[endpoint].role === 'service' ? sumOf(buckets, (bucket) => bucket.count) : 0,
    );
    // A pool spreads long computations over its threads, so that none of them looks busy.
    const ranNs = Math.min(
      sumOf(lives, ({ runningNs }) => runningNs),
      this.causes.requestNs,
    );
    return lives.some(({ runningNs }) => runningNs > mostNs) || (count > 0 && ranNs / count > HEALTHY_CPU_NS);
  }

  private ranked(causes: readonly Cause[]): Candidate[] {
    const { profile, words } = this;
    const told = causes.map((cause) => ({ cause, candidate: this.withPauses(cause, this.ofCause(cause)) }));
    // Running is also told by function, with whatever weight its cause's own finding has not taken.
    const weightPerNs = new Map<number, number>();
    for (const { cause, candidate } of told) {
      const own = cause.victims.find(({ activity }) => activity === cause.end && activity.doing === 'running');
      const ran = own?.portion.where(({ wait }) => wait === NONE);
      if (!own || !ran) continue;
      const weight = candidate ? own.weightNs : cause.weightNs;
      for (const thread of ran.by('thread').keys()) weightPerNs.set(thread, weight / ran.ns);
    }
    const named = new Set(
      told.flatMap(({ cause, candidate }) => {
        if (!candidate || candidate.weight < cause.weightNs) return [];
        const last = cause.victims.find(({ chain }) => chain.length > 0)?.chain.at(-1);
        if (cause.end.doing === 'spinning') return [words.functionIn(cause.end.all)];
        return cause.end.doing === 'running' && last ? [words.functionIn(last.portion)] : [];
      }),
    );
    const weightOf = ({ func, value, byThread }: Hotspot): number =>
      named.has(func) || value < this.leastNs / 2
        ? 0
        : sumOf([...byThread()], ([thread, ns]) => ns * (weightPerNs.get(thread) ?? 0));
    const found = [
      ...told.flatMap(({ candidate }) => candidate ?? []),
      ...queueing(this.causes, this.running).filter(({ weight }) => weight >= this.leastNs),
      ...hotFunctions(profile, this.running, weightOf),
      ...this.latencies(),
    ];
    return weightiest(withBlockedLoops(profile, found, this.leastNs));
  }

  private withPauses({ victims }: Cause, candidate: Candidate | undefined): Candidate | undefined {
    if (!candidate || !victims.some(({ activity }) => activity.doing === 'GC pause')) return candidate;
    return { ...candidate, text: () => candidate.text() + pauseClause(this.profile) };
  }

  /** A queue or a tail is a part of some cause, which therefore comes before it. */
  private latencies(): Candidate[] {
    const ofRequests = requestFindings(this.profile).slice(0, 2);
    const ofWaits = longTails(this.profile)
      .filter(({ ns }) => ns >= this.leastNs)
      .slice(0, 1)
      .map((tail) => ({ ...tail, kind: 'long tail' as const }));
    return (ofRequests.length > 0 ? ofRequests : ofWaits).map(({ kind, text, func, ns }) => {
      return {
        kind,
        view: kind === 'long tail' ? 'waits' : 'requests',
        weight: ns * WEIGHT_OF_A_PART,
        func,
        text: () => text,
      };
    });
  }

  /** `undefined` for running that only its own threads, or their parents, wait for. */
  private ofCause(cause: Cause): Candidate | undefined {
    const { profile, words } = this;
    const { end, victims, weightNs: weight } = cause;
    if (end.doing === 'throttled') return throttling(this.causes, cause);
    const isLarge = ({ portion, onRequests }: Victim): boolean =>
      Math.max(portion.ns, onRequests.ns) >= Math.max(this.leastNs, cause.ns / 10);
    // Where work waits for something else, threads that only take turns to wait for their next task are beside the point.
    const delaysWork = ({ jobNs, onRequests }: Victim): boolean => jobNs + onRequests.ns >= this.leastNs;
    const isBesideJob = (victim: Victim): boolean =>
      !delaysWork(victim) &&
      victims.some(delaysWork) &&
      profile.waits[lockOf(victim)?.all.chief('wait') ?? NONE]?.verdict === 'unsure';
    const lock =
      victims
        .filter((victim) => (isLarge(victim) || victims.length === 1) && !isBesideJob(victim))
        .map(lockOf)
        .find(Boolean) ?? (end.doing === 'running' ? lockOf(victims[0]) : undefined);
    if (lock) {
      const func = words.functionIn(lock.chosen.ns > 0 ? lock.chosen : lock.all);
      return { kind: 'lock', view: 'locks', weight, func, text: () => words.ofLock(cause, lock) };
    }
    const func = words.functionIn(end.all);
    if (end.doing === 'spinning')
      return { kind: 'spinning', view: 'tree', weight, func, text: () => words.ofEnd(cause) };
    const large = victims.filter((victim) => victim.chain.length > 0 && victim.portion.ns > 0 && isLarge(victim));
    // Beside requests that wait, a thread that may only be idle is not worth naming.
    const isUnsure = ({ portion }: Victim): boolean => profile.waits[portion.chief('wait')]?.verdict === 'unsure';
    const delaysRequests = cause.requestNs > this.causes.requestNs / 10;
    const waiters = large.filter((each) => !delaysRequests || each.onRequests.ns > 0 || !isUnsure(each));
    if (waiters.length > 0) {
      const kind = waiters[0].activity.doing === 'barrier' ? 'barrier' : 'bottleneck';
      // A busy thread's own helpers wait for it too, and that says less than where it runs.
      const pids = new Set(
        [end.all, ...waiters.map(({ portion }) => portion)].map((each) => profile.threads[each.chief('thread')]?.pid),
      );
      const areHelpers =
        end.doing === 'running' &&
        pids.size === 1 &&
        waiters.every((waiter) => waiter.jobNs === 0 && isUnsure(waiter) && kind !== 'barrier');
      const ownWeight = areHelpers ? sumOf(waiters, (waiter) => waiter.weightNs) : weight;
      return { kind, view: 'causes', weight: ownWeight, func, text: () => words.ofVictims(cause, waiters) };
    }
    const job = victims.find(({ jobNs, chain }) => jobNs >= this.leastNs && chain.length > 0);
    const last = job?.chain.at(-1);
    if (job && last && profile.threads[last.portion.chief('thread')].pid !== profile.meta.commandPid)
      return { kind: 'bottleneck', view: 'causes', weight, func, text: () => words.ofJob(cause, job) };
    if (end.doing !== 'running') {
      const isOfTasks = end.all.threads.some((thread) => profile.threads[thread].role === 'task');
      const view = isOfTasks ? 'tasks' : this.causes.links.wakersOf(end).ns > 0 ? 'causes' : 'waits';
      return { kind: end.doing === 'barrier' ? 'barrier' : 'wait', view, weight, func, text: () => words.ofEnd(cause) };
    }
    return undefined;
  }
}

function* candidatesOf(profile: Profile): Work<Candidate[]> {
  const { name, unit } = metricOf(profile);
  // Whoever picks the CPU time out of a wall-time recording has not asked about waits.
  if (unit === 'nanoseconds' && name !== 'cpu' && profile.waits.length > 0) {
    const activities = yield* Activities.gather(profile);
    yield;
    const causes = new Causes(profile, activities);
    yield;
    const findings = new WallTimeFindings(profile, causes);
    yield;
    return findings.candidates();
  }
  const hot = hotFunctions(profile, runningSpots(profile), ({ value }) => Math.abs(value));
  return [...(name === 'cpu' ? mostlyWaiting(profile) : []), ...hot, ...unseen(profile)];
}

/** `findingsOf`, for a caller that has keys to read meanwhile. */
export function* findingSteps(profile: Profile, inputs: readonly string[] = []): Work<Finding[]> {
  const candidates = yield* candidatesOf(profile);
  yield;
  return withCollections(profile, candidates).map(({ kind, view, text, func = NONE, flags = [] }) => {
    const command = ['wallprof', 'report', ...inputs, '--view', view, ...flags].map(shellWord).join(' ');
    return { kind, text: text(), view, command, func };
  });
}

/** The few things worth knowing, the weightiest first. `inputs` are the commands' files and filters. */
export function findingsOf(profile: Profile, inputs: readonly string[] = []): Finding[] {
  return atOnce(findingSteps(profile, inputs));
}
