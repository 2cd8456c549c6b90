/** The nodes of the graph: what threads do, grouped so that no function's name has a say in the groups. */
import { RowStore } from '../../base/row-store';
import { STEPS_BETWEEN_YIELDS, type Work } from '../../base/slices';
import { Tally } from '../../base/tally';
import { BLOCKED, NONE, type Profile, type Wait, type WaitReason } from '../../profile/model';
import { codeLayers } from '../meaning/function-ranks';
import { spinFinder } from '../meaning/spinning';
import { entryOf, perStackTable } from '../rows/memo';
import { sampleTimes } from '../rows/metrics';
import { contextOf } from '../tables/filter';
import { isCallSite } from '../tables/locks';
import { groupKey } from '../tables/threads';
import { calleeKey, calleesOf } from './callees';
import { Portion, type Spot } from './portion';

export interface Activity {
  /** `running` includes the wait for a CPU that goes with it, unless a quota causes that. */
  readonly doing: 'running' | 'spinning' | WaitReason;
  /** What it spins on, or the address of the peer that it waits for. */
  readonly on?: string;
  /** In every thread, and in what the filter has chosen. */
  readonly all: Portion;
  readonly chosen: Portion;
  /** It is a wait of a server's event loop. */
  watchesClients?: boolean;
}

/** These strike wherever a thread happens to be, so its function would only scatter their time. */
const ANYWHERE: readonly WaitReason[] = ['throttled', 'GC pause', 'stopped'];
/** In these a thread waits for another, and which one depends on its own part in the program. */
export const FOR_OTHER_THREADS: readonly string[] = [
  'condition',
  'semaphore',
  'barrier',
  'waiting',
  'poll',
  'pipe',
  'child',
];
/** A crawler's thousand peers are one activity, and a service's database is one of its own. */
const LEAST_SHARE_OF_A_PEER = 0.05;

/** By stack: its innermost function that is of the program itself, or failing that of a runtime. */
const innermostFunctions = perStackTable((profile): Int32Array => {
  const layers = codeLayers(profile);
  const { parent, frame, length } = profile.stacks;
  const innermost = new Int32Array(length);
  for (let stack = 0; stack < length; stack++) {
    const func = profile.frames.func[frame[stack]];
    const outer = parent[stack] === NONE ? func : innermost[parent[stack]];
    innermost[stack] = layers[func] >= layers[outer] ? func : outer;
  }
  return innermost;
});

export function isForCpu(wait: Wait | undefined): boolean {
  return wait?.reason === 'run queue' || wait?.reason === 'preempted';
}

export class Activities {
  private readonly byKey = new Map<string, Activity>();
  private readonly known = new RowStore(3, 0);
  private readonly knownActivities: Activity[] = [];
  private readonly pools: number[];
  private readonly majorPeers: ReadonlySet<string>;
  private readonly callees: ReadonlyMap<string, string>;
  private readonly spinsOn: ReturnType<typeof spinFinder>;
  private readonly functions: Int32Array;
  private readonly lockRoles: readonly number[];

  /** `context` is the profile before it was filtered. */
  private constructor(readonly context: Profile) {
    const pools = new Map<string, number>();
    this.pools = context.threads.map((thread, index) =>
      entryOf(pools, groupKey(thread, index, 'pool'), () => pools.size),
    );
    this.majorPeers = majorPeersOf(context);
    this.callees = calleesOf(context);
    this.spinsOn = spinFinder(context);
    this.functions = innermostFunctions(context);
    this.lockRoles = lockRolesOf(context);
  }

  static *gather(chosen: Profile): Work<Activities> {
    const context = contextOf(chosen);
    const activities = new Activities(context);
    const times = yield* timeOverAllWindows(context);
    yield* activities.addSamples(times, 'all');
    yield* activities.addSamples(
      chosen.samples === context.samples ? times : yield* timeOverAllWindows(chosen),
      'chosen',
    );
    activities.addTasks(context, 'all');
    activities.addTasks(chosen, 'chosen');
    activities.addKernelLocks(chosen);
    return activities;
  }

  get all(): Activity[] {
    return [...this.byKey.values()];
  }

  at({ thread, stack, wait, peer }: Spot): Activity {
    return peer === undefined ? this.of(thread, stack, wait) : this.named(`peer ${peer}`, 'socket', peer);
  }

  of(thread: number, stack: number, wait: number): Activity {
    const { key } = this.known;
    key[0] = this.pools[thread];
    key[1] = stack;
    key[2] = wait;
    const index = this.known.find();
    this.knownActivities[index] ??= this.find(thread, stack, wait);
    return this.knownActivities[index];
  }

  poolOf(thread: number): number {
    return this.pools[thread];
  }

  ofLock(lock: number): Activity {
    const entity = this.context.locks[lock];
    return this.named(`lock ${isCallSite(entity) ? entity.kind : this.lockRoles[lock]}`, 'lock');
  }

  private find(thread: number, stack: number, waitIndex: number): Activity {
    const wait: Wait | undefined = this.context.waits[waitIndex];
    const pool = this.pools[thread];
    if (!wait || isForCpu(wait)) {
      const spin = this.spinsOn(stack);
      if (spin?.isBarrier) return this.named(`barrier ${pool}`, 'barrier');
      return spin
        ? this.named(`spinning ${pool} ${spin.on}`, 'spinning', spin.on)
        : this.named(`running ${pool}`, 'running');
    }
    const { reason, lock, peer, idle } = wait;
    const { container, processName } = this.context.threads[thread];
    if (idle) return this.named(`idle ${pool} ${reason} ${this.functions[stack]}`, reason);
    if (lock !== NONE) return this.ofLock(lock);
    if (peer !== undefined && this.majorPeers.has(peer)) return this.named(`peer ${peer}`, reason, peer);
    if (reason === 'barrier') return this.named(`barrier ${pool}`, reason);
    if (ANYWHERE.includes(reason)) return this.named(`${reason} ${container}`, reason);
    const callee = this.callees.get(calleeKey(stack, waitIndex));
    if (callee !== undefined) return this.named(`peer ${callee}`, 'socket', callee);
    // Pools that sleep for different reasons often do so through one function of the program's.
    const isByPool = FOR_OTHER_THREADS.includes(reason) || reason === 'sleep';
    const who = isByPool ? `${pool} ${wait.call}` : `${container} ${processName}`;
    return this.named(`${reason} ${who} ${this.functions[stack]}`, reason);
  }

  private named(key: string, doing: Activity['doing'], on?: string): Activity {
    return entryOf(this.byKey, key, () => ({ doing, on, all: new Portion(), chosen: new Portion() }));
  }

  private *addSamples({ keys, values, length }: RowStore, portion: 'all' | 'chosen'): Work<void> {
    const [[thread, stack, wait, evidence], [times]] = [keys, values];
    for (let row = 0; row < length; row++) {
      if (row % STEPS_BETWEEN_YIELDS === 0) yield;
      const activity = this.of(thread[row], stack[row], wait[row]);
      activity[portion].add(thread[row], stack[row], wait[row], times[row]);
      if (activity.doing === 'poll')
        activity.watchesClients ||= this.context.evidence[evidence[row]]?.watches?.some(
          (each) => each === 'accepted' || each === 'listening',
        );
    }
  }

  /** A task holds no thread while it waits. Tasks are many and mostly parked, so only their waits that are work count. */
  private addTasks({ tasks, waits }: Profile, portion: 'all' | 'chosen'): void {
    const { thread, stack, state, wait, ns } = tasks;
    for (let row = 0; row < tasks.length; row++) {
      if (state[row] !== BLOCKED || waits[wait[row]]?.verdict !== 'work') continue;
      this.of(thread[row], stack[row], wait[row])[portion].add(thread[row], stack[row], wait[row], ns[row]);
    }
  }

  /** No wait names the kernel's own locks, which are partly spun on. */
  private addKernelLocks({ contentions, waits }: Profile): void {
    const awaited = new Set(waits.map(({ lock }) => lock));
    const { thread, stack, lock, ns } = contentions;
    for (let row = 0; row < contentions.length; row++) {
      if (!awaited.has(lock[row])) this.ofLock(lock[row]).chosen.add(thread[row], stack[row], NONE, ns[row]);
    }
  }
}

/** By thread, stack, wait and evidence. A steady program repeats most of its rows in every window. */
function* timeOverAllWindows(profile: Profile): Work<RowStore> {
  const { thread, stack, wait, evidence, length } = profile.samples;
  const times = sampleTimes(profile);
  const rows = new RowStore(4, 1, length);
  for (let row = 0; row < length; row++) {
    if (row % STEPS_BETWEEN_YIELDS === 0) yield;
    if (times[row] <= 0) continue;
    rows.key[0] = thread[row];
    rows.key[1] = stack[row];
    rows.key[2] = wait[row];
    rows.key[3] = evidence[row];
    const found = rows.find();
    rows.values[0][found] += times[row];
  }
  return rows;
}

/** By lock, the first that is mostly waited for in the same stack and released in the same, as one for each object is. */
function lockRolesOf({ locks, contentions, holds }: Profile): number[] {
  const [waited, released] = [contentions, holds].map(({ lock, stack, ns, length }) => {
    const byLock = locks.map(() => new Tally<number>());
    for (let row = 0; row < length; row++) byLock[lock[row]].add(stack[row], ns[row]);
    return byLock.map((stacks) => stacks.largest()?.[0] ?? NONE);
  });
  const firsts = new Map<string, number>();
  return locks.map(({ kind }, lock) =>
    released[lock] === NONE ? lock : entryOf(firsts, `${kind} ${waited[lock]} ${released[lock]}`, () => lock),
  );
}

function majorPeersOf(profile: Profile): Set<string> {
  const { samples, waits, endpoints, pathParts } = profile;
  const times = sampleTimes(profile);
  const peers = new Tally<string>();
  let allNs = 0;
  for (let row = 0; row < samples.length; row++) {
    const peer = samples.wait[row] === NONE ? undefined : waits[samples.wait[row]].peer;
    if (peer === undefined) continue;
    peers.add(peer, times[row]);
    allNs += times[row];
  }
  const major = [...peers].filter(([, ns]) => ns >= allNs * LEAST_SHARE_OF_A_PEER).map(([peer]) => peer);
  return new Set([...major, ...Array.from(new Set(pathParts.peer), (peer) => endpoints[peer]?.address)]);
}
