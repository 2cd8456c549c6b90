/** Follows each wait to its end, and weighs the ends by the delay that they cause to work. */
import { atOnce } from '../../base/slices';
import { sum, sumOf, Tally } from '../../base/tally';
import { NONE, type Profile, type Wait } from '../../profile/model';
import { hopsTo } from '../requests/parts';
import { RequestSample } from '../requests/sample';
import { entryOf } from '../rows/memo';
import { withTasksAsSamples } from '../rows/task-samples';
import { type ThreadGroup, threadGroups } from '../tables/threads';
import { Activities, type Activity, FOR_OTHER_THREADS, isForCpu } from './activities';
import { type Link, Links } from './links';
import { spotAt } from './overlaps';
import { Portion } from './portion';

/** An activity whose time is put down to a cause. */
export interface Victim {
  readonly activity: Activity;
  /** From it to the end. Empty for the end itself. */
  readonly chain: readonly Link[];
  /** Its time that is not idle. */
  readonly portion: Portion;
  /** Its time on the paths of requests. */
  readonly onRequests: Portion;
  /** Its time in the first thread of a launched command. */
  jobNs: number;
  weightNs: number;
}

export interface Cause {
  readonly end: Activity;
  /** Largest first. */
  readonly victims: readonly Victim[];
  readonly weightNs: number;
  readonly requestNs: number;
  /** The time that it cost, whether or not to work. */
  readonly ns: number;
  /** Something shows that it held up work. */
  readonly isSure: boolean;
  /** Its threads did next to nothing else, and next to nobody waited for them. */
  readonly isBystander: boolean;
}

const LONGEST_CHAIN = 8;
/** Running is what the program is for, so a second of it says less than one of waiting. */
const RUNNING_WEIGHT = 0.5;
/** It delays its own thread, and takes a CPU from the others. */
const SPINNING_WEIGHT = 2;
const UNSURE_WEIGHT = 0.25;
/** The delay is certain, but it is often a queue behind a cause that can be named. */
const SET_ASIDE_WEIGHT = 0.5;
const QUIET_SHARE = 0.02;
const LEAST_RECURRING_WAITS = 3;
const LONG_POLL_NS = 500e6;

export class Causes {
  readonly context: Profile;
  readonly links: Links;
  /** By thread, before any filter. */
  readonly lives: ReadonlyMap<number, ThreadGroup>;
  /** Largest first. */
  readonly all: readonly Cause[];
  /** The latencies of all requests, added up. */
  readonly requestNs: number;
  /** By activity, how many waits there were in all, and in the first thread of a launched command. */
  private readonly counts = { all: new Tally<Activity>(), job: new Tally<Activity>() };
  private readonly awaitedByJob: ReadonlySet<Activity>;
  private readonly victims = new Map<Activity, Victim>();

  constructor(
    readonly profile: Profile,
    readonly activities = atOnce(Activities.gather(profile)),
  ) {
    this.context = activities.context;
    this.links = new Links(this.activities);
    const ofTasks = this.context.tasks.length > 0 ? threadGroups(withTasksAsSamples(this.context)) : [];
    this.lives = new Map([...threadGroups(this.context), ...ofTasks].map((life) => [life.threads[0], life]));
    for (const activity of this.activities.all) if (activity.chosen.ns > 0) this.victimOf(activity);
    this.countWaits();
    this.addJob();
    const ofJob = [...this.victims.values()].filter(({ jobNs }) => jobNs > this.context.meta.durationNs / 10);
    this.awaitedByJob = new Set(ofJob.flatMap(({ activity }) => this.links.from(activity).map(({ to }) => to)));
    this.requestNs = this.addRequests();

    const groups = new Map<Activity, Victim[]>();
    for (const victim of this.victims.values()) {
      if (victim.portion.ns + victim.onRequests.ns + victim.jobNs > 0)
        entryOf(groups, knotOf(victim), () => []).push(victim);
    }
    this.all = [...groups.values()].map((victims) => this.causeOf(victims)).sort((a, b) => b.weightNs - a.weightNs);
  }

  /** Whether its threads come back to this wait again and again, as they do to a step of some work. */
  recurs(activity: Activity): boolean {
    return (this.counts.all.get(activity) ?? 0) >= LEAST_RECURRING_WAITS * activity.all.threads.length;
  }

  /** A program that was attached to does nothing but wait for a peer, for most of a second or more each time. */
  mayBeLongPoll({ end }: Cause): boolean {
    const { commandPid, durationNs } = this.context.meta;
    const ranNs = sumOf([...this.lives.values()], ({ runningNs }) => runningNs);
    const isQuiet = commandPid === undefined && this.requestNs === 0 && ranNs < durationNs * QUIET_SHARE;
    const longestNs = end.all.by('thread').largest()?.[1] ?? 0;
    const { turns, endpoints } = this.context;
    const count = sum(turns.count.filter((_, row) => endpoints[turns.endpoint[row]].address === end.on));
    const isLong = longestNs > durationNs * 0.9 && end.all.ns >= count * LONG_POLL_NS;
    return end.doing === 'socket' && end.on !== undefined && isQuiet && isLong;
  }

  private countWaits(): void {
    const { threads, meta, latencies } = this.context;
    const { thread, stack, wait, count } = latencies;
    for (let row = 0; row < latencies.length; row++) {
      const activity = this.activities.of(thread[row], stack[row], wait[row]);
      this.counts.all.add(activity, count[row]);
      if (threads[thread[row]].tid === meta.commandPid) this.counts.job.add(activity, count[row]);
    }
  }

  private victimOf(activity: Activity): Victim {
    const { waits } = this.context;
    return entryOf(this.victims, activity, () => ({
      activity,
      chain: this.chainFrom(activity),
      portion: activity.chosen.where(({ wait }) => !waits[wait]?.idle),
      onRequests: new Portion(),
      jobNs: 0,
      weightNs: 0,
    }));
  }

  private chainFrom(start: Activity): Link[] {
    const chain: Link[] = [];
    for (let at = start; chain.length < LONGEST_CHAIN && (at === start || !this.isAtRest(at)); ) {
      const link = this.links.chiefFrom(at);
      if (!link || link.to === start || chain.some(({ to }) => to === link.to)) break;
      chain.push(link);
      at = link.to;
    }
    return chain;
  }

  /** A parent's wait is folded too, but it is for somebody. */
  private isAtRest(activity: Activity): boolean {
    return !isForChild(activity) && this.context.waits[activity.all.chief('wait')]?.idle === true;
  }

  /** A command is done when its first thread is, so all that this one waits for delays the job. */
  private addJob(): void {
    const { threads, waits, meta } = this.context;
    const isFirst = (thread: number): boolean => threads[thread].tid === meta.commandPid;
    if (meta.commandPid === undefined || !threadGroups(this.profile).some((group) => isFirst(group.threads[0]))) return;
    for (const activity of this.activities.all) {
      const isParent = isForChild(activity);
      const own = (isParent ? activity.all : activity.chosen).where(
        ({ thread, wait }) => isFirst(thread) && !isForCpu(waits[wait]) && (isParent || !waits[wait]?.idle),
      );
      // A first thread that sleeps once while others work only sets the length of the run.
      const isOnce = activity.doing === 'sleep' && (this.counts.job.get(activity) ?? 0) < LEAST_RECURRING_WAITS;
      // Without wakers, a wait for the others cannot be passed on to them.
      const isBlind = !meta.hasLocks && FOR_OTHER_THREADS.includes(activity.doing);
      if (own.ns === 0 || ((isOnce || isBlind) && this.lives.size > 1)) continue;
      const victim = this.victimOf(activity);
      if (victim.portion.ns > 0 || victim.chain.length > 0) victim.jobNs = own.ns;
    }
  }

  private addRequests(): number {
    const { profile, activities } = this;
    const { pathParts, pathHops } = profile;
    const sample = new RequestSample(profile);
    const { weights, totalNs } = sample.weigh('all');
    for (const [request, weight] of weights) {
      for (const row of sample.partsOf(request)) {
        const [firstHop = NONE] = hopsTo(profile, pathParts.via[row]);
        const spot = firstHop === NONE ? spotAt(profile, pathParts, row) : spotAt(profile, pathHops, firstHop);
        const victim = this.victimOf(activities.at(spot));
        victim.onRequests.add(spot.thread, spot.stack, spot.wait, pathParts.ns[row] * weight);
      }
    }
    return totalNs;
  }

  private weightOf(victim: Victim): number {
    const { activity, chain, portion, onRequests, jobNs } = victim;
    if (isSetAside(victim)) return onRequests.ns * SET_ASIDE_WEIGHT;
    const { waits } = this.context;
    const delayNs = (some: Portion): number => some.where(({ wait }) => !isForCpu(waits[wait])).ns;
    if (activity.doing === 'running') return (delayNs(portion) + delayNs(onRequests) + jobNs) * RUNNING_WEIGHT;
    if (activity.doing === 'spinning') return (portion.ns + onRequests.ns) * SPINNING_WEIGHT;
    const unsure = portion.where(({ wait }) => isUnsure(waits[wait]));
    // A pool with nothing to do is no worse for being large.
    const isPool = FOR_OTHER_THREADS.includes(activity.doing) || activity.doing === 'lock';
    const unsureNs = isPool ? (unsure.by('thread').largest()?.[1] ?? 0) : unsure.ns;
    const jobWeight = chain.at(-1)?.to.doing === 'running' ? RUNNING_WEIGHT : 1;
    return portion.ns - unsure.ns + unsureNs * UNSURE_WEIGHT + onRequests.ns + jobNs * jobWeight;
  }

  private causeOf(members: Victim[]): Cause {
    const { waits } = this.context;
    for (const victim of members) victim.weightNs = this.weightOf(victim);
    const victims = members.sort((a, b) => b.weightNs - a.weightNs);
    const end = endOf(victims[0]);
    const requestNs = sumOf(victims, ({ onRequests }) => onRequests.ns);
    const own = victims.map(({ activity, portion, jobNs }) => {
      const counted = activity.doing === 'running' ? portion.where(({ wait }) => wait === NONE) : portion;
      const workNs = counted.where(({ wait }) => !isUnsure(waits[wait])).ns;
      return { ns: Math.max(counted.ns, jobNs), workNs: Math.max(workNs, jobNs) };
    });
    const ns = Math.max(
      requestNs,
      sumOf(own, (each) => each.ns),
    );
    const isSure = requestNs + sumOf(own, (each) => each.workNs) >= ns / 20;
    const isQuiet = (thread: number): boolean => {
      const life = this.lives.get(thread);
      return !life || life.runningNs <= life.wallNs * QUIET_SHARE;
    };
    // As a program ends, its first thread waits a moment for whichever other is asleep.
    const isAwaited = sumOf(own.slice(1), (each) => each.ns) > this.context.meta.durationNs * QUIET_SHARE;
    const isAlone = !isAwaited && victims[0].chain.length === 0 && !this.awaitedByJob.has(end);
    const isBystander = !isSure && (this.isAtRest(end) || (isAlone && victims[0].portion.threads.every(isQuiet)));
    return { end, victims, weightNs: sumOf(victims, (victim) => victim.weightNs), requestNs, ns, isSure, isBystander };
  }
}

/** Waits for a CPU get no verdict, since a thread that wants one has work. */
function isUnsure(wait: Wait | undefined): boolean {
  return wait?.verdict === 'unsure' && wait.reason !== 'throttled' && !isForCpu(wait);
}

/** A shell waits for its children in sigsuspend. */
function isForChild({ doing }: Activity): boolean {
  return doing === 'child' || doing === 'signal';
}

/** Requests lay in an event loop that was at rest, or awaited the calls of others. What they waited for is not seen. */
export function isSetAside({ activity, chain, portion, onRequests, jobNs }: Victim): boolean {
  const isLoop = portion.ns < onRequests.ns / 10 || (activity.watchesClients === true && onRequests.ns > 0);
  return activity.doing === 'poll' && chain.length === 0 && jobNs === 0 && isLoop;
}

export function endOf({ activity, chain }: Victim): Activity {
  return chain.at(-1)?.to ?? activity;
}

/** The last lock on the way from a victim to its end. */
export function lockOf({ activity, chain }: Victim): Activity | undefined {
  return [activity, ...chain.map(({ to }) => to)].findLast(({ doing }) => doing === 'lock');
}

/** What a victim is grouped under. Threads run for many reasons, so where the end is running, a lock on the way is the cause. */
function knotOf(victim: Victim): Activity {
  const end = endOf(victim);
  return end.doing === 'running' ? (lockOf(victim) ?? end) : end;
}
