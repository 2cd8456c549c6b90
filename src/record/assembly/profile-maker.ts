import { hostname, release } from 'node:os';
import { inSlices } from '../../base/slices';
import type { TargetProcess } from '../../binary/symbols/opener/protocol';
import type { Symbolizer } from '../../binary/symbols/symbolizer';
import { AMOUNT_BLOCKED, AMOUNT_WAKEUP, type Origin } from '../../loader/abi';
import type { ThreadReport } from '../../loader/records';
import { type Container, NONE, type Profile, type ProfileMeta } from '../../profile/model';
import { SpareCpuGauge } from '../../system/host/spare-cpu';
import type { ContainerDirectory } from '../../system/target/target';
import type { ThreadClocks } from '../accounts/thread-clocks';
import type { CollectedWindows } from '../accounts/window-collector';
import { KIND, SITE } from '../accounts/window-history';
import { piecesOf } from '../requests/request-log';
import { LocationNames } from '../stacks/location-names';
import type { StackReader } from '../stacks/stack-reader';
import type { ProcessTaskSpans } from '../stacks/task-log';
import { NamedEntities } from './named-entities';
import { addRequestRows, waitSitesOnPaths } from './request-rows';
import { addRivals } from './rivals';
import { type AssemblyOptions, TableFiller } from './table-filler';
import { type TaskPaths, TaskRows } from './task-rows';

const JIT_WATCH_MS = 200;
const JIT_PAUSE_AFTER_CHANGE_MS = 1000;

/** When a monotonic time was, by the calendar. */
export function epochMsOf(monotonicNs: number): number {
  return Math.round(Date.now() - (Number(process.hrtime.bigint()) - monotonicNs) / 1e6);
}

function containerKey({ processId, cgroupId }: ThreadReport): string {
  return `${processId} ${cgroupId}`;
}

function waitSites({ windows, intervals, waiting, standoffs, sites, followed }: CollectedWindows): Set<number> {
  const found = new Set(waitSitesOnPaths(piecesOf(followed), sites));
  const addFrom = (keys: readonly Int32Array[], length: number): void => {
    for (let row = 0; row < length; row++) {
      const kind = keys[KIND][row];
      if (kind === AMOUNT_WAKEUP || kind === AMOUNT_BLOCKED) found.add(keys[SITE][row]);
    }
  };
  for (const { keys } of windows) addFrom(keys, keys[KIND].length);
  if (intervals) addFrom(intervals.rows.keys, intervals.length);
  for (const { wait } of [...waiting, ...standoffs]) found.add(sites.indexOf(wait.stackId, wait.resourceId));
  found.delete(NONE);
  return found;
}

/** Turns collections into profiles: finds names and containers, and keeps what it found for the next one. */
export class ProfileMaker {
  private names: LocationNames;
  private shown: NamedEntities | undefined;
  private taskRows: TaskRows | undefined;
  private readonly containers = new Map<string, Promise<Container | undefined>>();
  /** The keys that were in no container when the last generation ended. */
  private onHost = new Set<string>();
  private readonly gauge = new SpareCpuGauge();
  private naming: Promise<void> | undefined;
  private nextJitWatchMs = 0;
  /** The processes whose perf maps the symbolizer may hold. One can outlive the last catalog that has its code. */
  private readonly jitProcesses = new Map<number, Origin>();

  constructor(
    private readonly reader: StackReader,
    private readonly symbolizer: Symbolizer,
    private readonly book: ThreadClocks,
    private readonly directory: ContainerDirectory,
    private readonly options: AssemblyOptions,
  ) {
    this.names = this.newNames();
  }

  /** Looks up, without being waited for, what may be gone by the end, and the other names too if a CPU is free. */
  lookAhead(): void {
    for (const { report } of this.book.livingThreads) this.containerOf(report);
    const { names } = this;
    const hasSpareCpu = this.gauge.hasSpare();
    this.naming ??= (hasSpareCpu ? names.update() : names.updateJitCode()).finally(() => {
      this.naming = undefined;
    });
  }

  /**
   * Call at each poll. A window's time cannot be divided between two functions at one address, so it is ended when one
   * replaces the other, but not so often that a busy JIT multiplies the windows.
   */
  async watchJitCode(endWindow: () => void): Promise<void> {
    if (performance.now() < this.nextJitWatchMs) return;
    this.nextJitWatchMs = Number.POSITIVE_INFINITY;
    let pauseMs = JIT_WATCH_MS;
    await this.names.noteReplacedJitCode(() => {
      pauseMs = JIT_PAUSE_AFTER_CHANGE_MS;
      endWindow();
    });
    this.nextJitWatchMs = performance.now() + pauseMs;
  }

  renameFile(fileId: number): void {
    this.names.renameFile(fileId);
  }

  /** Brings over what an earlier generation defined: a sleeper's stack is sent only once, however long it sleeps. */
  touch({ sites }: CollectedWindows): void {
    if (!this.reader.hasEarlierGeneration) return;
    for (let site = 0; site < sites.length; site++) {
      this.reader.stack(sites.stackId(site));
      this.reader.resource(sites.resourceId(site));
    }
  }

  /** One call at a time. `isLast` says that there will be no later chance to name this collection's code.
   * The profile has its waits' evidence, but not yet their meaning. */
  async make(
    collection: CollectedWindows,
    tasks: Promise<readonly ProcessTaskSpans[]>,
    details: () => Partial<ProfileMeta>,
    isLast: boolean,
    signal?: AbortSignal,
  ): Promise<Profile> {
    const { reader, options } = this;
    const { sites, windows } = collection;
    const sitesOfWaits = waitSites(collection);
    await reader.settle();
    this.touch(collection);
    await this.names.update(isLast);
    if (!this.shown?.isValidFor(sites, this.names))
      this.shown = new NamedEntities(sites, reader, this.names, this.symbolizer);
    const { shown } = this;
    await shown.evidence.describe(sitesOfWaits);
    const reports = [...new Set(collection.threads.values())];
    const containers = await Promise.all(reports.map((report) => this.containerOf(report)));
    const containerByThread = new Map(reports.map((report, index) => [report.id, containers[index]]));
    this.forgetContainersBut(reports);

    const builder = await inSlices(new TableFiller(collection, shown, options).fill(), signal);
    await addRivals(builder, collection, shown, reader, (cgroupId, pid) => this.directory.containerOf(cgroupId, pid));
    const namedThreads = this.withRuntimeNames(collection.threads);
    const describeThreads = (): void =>
      shown.describeThreads(namedThreads, (report) => containerByThread.get(report.id));
    // An endpoint is told from its namesakes by its thread's container, so that has to be known first.
    for (const { threadId } of collection.followed.endpoints) shown.thread(threadId);
    describeThreads();
    if (this.taskRows?.entities !== shown.entities)
      this.taskRows = new TaskRows(shown.entities, reader.files, this.symbolizer);
    const taskPaths: TaskPaths = new Map();
    for (const process of await tasks) {
      const report = reports.find(({ processId }) => processId === process.processId);
      if (!report) continue;
      const paths = await this.taskRows.add(builder, collection, process, report, containerByThread.get(report.id));
      for (const [request, path] of paths) taskPaths.set(request, path);
    }
    addRequestRows(builder, collection, shown, taskPaths);
    describeThreads();
    const meta = {
      startEpochMs: windows.length > 0 ? epochMsOf(windows[0].startNs) : Date.now(),
      durationNs: windows.reduce((sum, window) => sum + window.recordedNs, 0),
      hostname: hostname(),
      kernelRelease: release(),
      hasOffCpu: options.offCpu,
      ...details(),
    };
    return builder.build(meta, options.offCpu ? 'wall' : (options.events[0]?.name ?? 'cpu'));
  }

  /** Lets go of what only earlier collections needed. Not while `make` is running. */
  async beginGeneration(): Promise<void> {
    await this.naming;
    for (const origin of this.reader.catalog.jitProcesses) this.jitProcesses.set(origin.processId, origin);
    for (const [processId, origin] of this.jitProcesses) {
      if (!this.hasExited(origin)) continue;
      this.symbolizer.forgetProcess(processId);
      this.jitProcesses.delete(processId);
    }
    this.reader.beginGeneration();
    const earlier = this.names;
    this.names = this.newNames();
    this.names.inherit(earlier);
    this.shown = undefined;
    await this.doubtContainers();
  }

  /** The kernel keeps 15 characters of a thread's name, and most runtimes tell it none. */
  private withRuntimeNames(reports: ReadonlyMap<number, ThreadReport>): Map<number, ThreadReport> {
    const { runtimes } = this.reader;
    return new Map(
      [...reports].map(([id, report]) => {
        const name = runtimes.threadNames.nameOf(report);
        return [id, name === undefined ? report : { ...report, name }];
      }),
    );
  }

  private newNames(): LocationNames {
    return new LocationNames(this.reader.catalog, this.reader, this.symbolizer, (origin) =>
      this.describeProcess(origin),
    );
  }

  private hasExited({ processId }: Origin): boolean {
    for (const { report } of this.book.livingThreads) if (report.processId === processId) return false;
    return true;
  }

  private describeProcess(origin: Origin): TargetProcess {
    const { processId: id, pid, innerPid, uid, startNs } = origin;
    // One that began after the last sweep is not among the living yet.
    const exited = this.hasExited(origin) && startNs < this.book.lastSweepNs;
    return { id, pid, innerPid, uid, startEpochMs: epochMsOf(startNs), rootFd: this.reader.roots.fdOf(origin), exited };
  }

  /** A runtime may name a container late, so each is asked for again. A process that was twice in none is not. */
  private async doubtContainers(): Promise<void> {
    const onHost = new Set<string>();
    for (const [key, container] of [...this.containers]) {
      if (!(await container)) onHost.add(key);
      if (!onHost.has(key) || !this.onHost.has(key)) this.containers.delete(key);
    }
    this.onHost = onHost;
  }

  private forgetContainersBut(reports: readonly ThreadReport[]): void {
    const living = Array.from(this.book.livingThreads, ({ report }) => report);
    const wanted = new Set([...reports, ...living].map(containerKey));
    for (const key of this.containers.keys()) if (!wanted.has(key)) this.containers.delete(key);
  }

  private containerOf(report: ThreadReport): Promise<Container | undefined> {
    const { cgroupId, pid } = report;
    const key = containerKey(report);
    const container = this.containers.get(key) ?? this.directory.containerOf(cgroupId, pid);
    this.containers.set(key, container);
    return container;
  }
}
