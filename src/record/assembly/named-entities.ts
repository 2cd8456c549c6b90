import { IndexMemo } from '../../base/index-memo';
import type { Symbolizer } from '../../binary/symbols/symbolizer';
import { AMOUNT_BLOCKED, AMOUNT_PREEMPTED, AMOUNT_THROTTLED, AMOUNT_TICK } from '../../loader/abi';
import { EntityBuilder } from '../../profile/entities';
import { type Container, MARKERS, NONE, type Thread, type WaitReason } from '../../profile/model';
import type { PoolReport } from '../accounts/thread-pools';
import { MAP_FULL_STACK_ID, OTHER_STACK_ID, type WaitSites } from '../accounts/wait-sites';
import type { LocationNames } from '../stacks/location-names';
import { type KernelPart, kernelCallsOf, NamedStacks } from '../stacks/named-stacks';
import type { StackReader } from '../stacks/stack-reader';
import { EvidenceCatalog } from '../waits/evidence-catalog';
import { kernelLockCaller, kernelLockKind } from '../waits/kernel-locks';
import { interruptName } from '../waits/wakers';

/**
 * Finds the profile's entity for each of the kernel's ids, and remembers it from one snapshot to the next.
 * It is valid for one list of sites and one revision of the names.
 */
export class NamedEntities {
  readonly entities = new EntityBuilder();
  readonly evidence: EvidenceCatalog;
  private readonly revision: number;
  private readonly stacks: NamedStacks;
  private readonly siteStacks = { running: new IndexMemo(), waiting: new IndexMemo(), none: new IndexMemo() };
  private readonly tickStacks = new IndexMemo();
  private readonly interruptStacks = new IndexMemo();
  private readonly kernelLocks = new IndexMemo();
  private readonly waits: number[] = [];
  private strangers = new IndexMemo();
  private readonly threads = new Map<number, number>();
  private reports: ReadonlyMap<number, PoolReport> = new Map();

  constructor(
    readonly sites: WaitSites,
    private readonly reader: StackReader,
    private readonly names: LocationNames,
    symbolizer: Symbolizer,
  ) {
    this.revision = names.revision;
    this.stacks = new NamedStacks(this.entities, names);
    this.evidence = new EvidenceCatalog(sites, reader, symbolizer, this.entities);
  }

  isValidFor(sites: WaitSites, names: LocationNames): boolean {
    return sites === this.sites && names === this.names && names.revision === this.revision;
  }

  /** Call it before adding a snapshot's rows. */
  beginSnapshot(reports: ReadonlyMap<number, PoolReport>): void {
    this.reports = reports;
    this.entities.forgetThreads();
    this.threads.clear();
    this.strangers = new IndexMemo();
  }

  /** A tick that interrupted one of the profiler's programs found the profiler at work, and not the target. */
  tickStack(site: number): number {
    if (site === NONE) return this.stack(site, 'running');
    const known = this.tickStacks.get(site);
    if (known !== undefined) return known;
    const definition = this.reader.stack(this.sites.stackId(site));
    const stack = definition?.isInProfiler ? this.entities.markerStack(MARKERS.profiler) : this.stack(site, 'running');
    return this.tickStacks.set(site, stack);
  }

  stack(site: number, kernelPart: KernelPart): number {
    if (site === NONE) return this.entities.markerStack(MARKERS.unsampled);
    const known = this.siteStacks[kernelPart];
    return known.get(site) ?? known.set(site, this.stackWithId(this.sites.stackId(site), kernelPart));
  }

  /** As far as the kind of amount says. What a blocked thread waited for is left to its evidence. */
  wait(kind: number): number {
    if (kind === AMOUNT_TICK) return NONE;
    this.waits[kind] ??= this.entities.wait(statedReason(kind));
    return this.waits[kind];
  }

  kernelLock(site: number): number {
    const known = this.kernelLocks.get(site);
    if (known !== undefined) return known;
    const stack = this.reader.stack(this.sites.stackId(site));
    const kind = kernelLockKind(this.sites.resourceId(site));
    const name = `${kind} in ${kernelLockCaller(stack ? kernelCallsOf(stack, this.names) : '')}`;
    return this.kernelLocks.set(site, this.entities.lock(name, kind, name, { brief: kind }));
  }

  /** A thread whose every report was lost has no name. */
  thread(id: number): number {
    let thread = this.threads.get(id);
    if (thread === undefined) {
      const report = this.reports.get(id);
      // A thread that goes back to an earlier name gets another id, but not another row.
      const identity = report ? `${report.firstId} ${report.name}` : String(id);
      thread = this.entities.thread({ name: '[unknown]' }, identity);
      this.threads.set(id, thread);
    }
    return thread;
  }

  /** Gives the threads that have been asked for their latest names. */
  describeThreads(
    reports: ReadonlyMap<number, PoolReport>,
    containerOf: (report: PoolReport) => Container | undefined,
  ): void {
    for (const [id, index] of this.threads) {
      const report = reports.get(id);
      if (!report) continue;
      const { pid, tid, innerPid, innerTid, name, processName, mergedCount } = report;
      const container = containerOf(report);
      const inner: Partial<Thread> = innerPid === pid && innerTid === tid ? {} : { innerPid, innerTid };
      const containerIndex = container ? this.entities.container(container) : NONE;
      const argument = this.reader.argumentOf(report.processId);
      this.entities.updateThread(index, {
        ...(argument && { argument }),
        pid,
        tid,
        name,
        processName,
        container: containerIndex,
        ...inner,
        ...(pid === tid && pid !== 0 && { firstSeenNs: report.adoptedNs }),
        ...(mergedCount && tid === 0 && { mergedCount }),
      });
    }
  }

  /** The thread that did something at this site: one of the target's, an interrupt, or a task outside. */
  actor(threadId: number, site: number): number {
    if (site === NONE) return NONE;
    const stranger = this.strangers.get(site) ?? this.strangers.set(site, this.stranger(site));
    if (stranger !== NONE) return stranger;
    return threadId ? this.thread(threadId) : this.entities.thread({ name: '[unknown]', role: 'outside' });
  }

  /** What an interrupt happened to hit had no part in it. */
  actorStack(actor: number, site: number, kernelPart: KernelPart): number {
    if (this.entities.threadAt(actor).role !== 'interrupt') return this.stack(site, kernelPart);
    const known = this.interruptStacks;
    return (
      known.get(site) ?? known.set(site, this.stacks.interruptStackOf(this.reader.stack(this.sites.stackId(site))))
    );
  }

  private stackWithId(stackId: number, kernelPart: KernelPart): number {
    if (stackId === 0) return this.entities.markerStack(MARKERS.unsampled);
    if (stackId === MAP_FULL_STACK_ID) return this.entities.markerStack(MARKERS.mapFull);
    if (stackId === OTHER_STACK_ID) return this.entities.markerStack(MARKERS.other);
    return this.stacks.stackOf(this.reader.stack(stackId), kernelPart);
  }

  private stranger(site: number): number {
    const stack = this.reader.stack(this.sites.stackId(site));
    if (!stack) return NONE;
    const interrupt = interruptName(stack.flags, kernelCallsOf(stack, this.names));
    if (interrupt) return this.entities.thread({ name: interrupt, role: 'interrupt' });
    return stack.outsider ? this.entities.thread({ name: stack.outsider, role: 'outside' }) : NONE;
  }
}

function statedReason(kind: number): WaitReason {
  if (kind === AMOUNT_BLOCKED) return 'unknown';
  if (kind === AMOUNT_THROTTLED) return 'throttled';
  return kind === AMOUNT_PREEMPTED ? 'preempted' : 'run queue';
}
