import type { RowStore } from '../../base/row-store';
import { STATE_RUNNING, SWEEP_FIND_FILES, SWEEP_STACKS, SWEEP_TOTALS, ThreadRecord } from '../../loader/abi';
import type { ProfileSettings } from '../../loader/profile-plan';
import type { ProfilePrograms } from '../../loader/profile-programs';
import { readThreadReport, type ThreadReport } from '../../loader/records';
import { NONE } from '../../profile/model';
import { sightingsOf } from '../requests/path-pieces';
import { type FollowedRequests, piecesOf, RequestLog } from '../requests/request-log';
import type { StackReader } from '../stacks/stack-reader';
import { BriefThreads } from './brief-threads';
import { MutexOwners, type OwnedWait } from './mutex-owners';
import { keepHeaviestSites, MAX_SITES } from './stack-budget';
import { ThreadClocks } from './thread-clocks';
import type { PoolReport } from './thread-pools';
import { TimelineLog } from './timeline-log';
import { WaitSites } from './wait-sites';
import {
  rowCountOf,
  SITE,
  THREAD,
  WAKER_SITE,
  WAKER_THREAD,
  type WindowAmounts,
  WindowHistory,
} from './window-history';
import { WindowRows } from './window-rows';

/** What has been collected up to one moment. Later collecting changes none of it, but may add to `sites`. */
export interface CollectedWindows {
  readonly sites: WaitSites;
  readonly windows: readonly WindowAmounts[];
  readonly intervals?: { readonly rows: RowStore; readonly length: number; readonly fullAtNs?: number };
  readonly threads: ReadonlyMap<number, PoolReport>;
  /** The threads that were off their CPU when the last window ended. */
  readonly waiting: readonly ThreadReport[];
  readonly standoffs: readonly OwnedWait[];
  readonly followed: FollowedRequests;
}

/** Moves what the kernel has counted into windows. All of it is synchronous, and none of it needs names. */
export class WindowCollector {
  readonly book = new ThreadClocks();
  private readonly ledger = new WindowHistory();
  private readonly standoffs = new MutexOwners();
  private readonly timeline: TimelineLog | undefined;
  private readonly briefThreads: BriefThreads;
  private readonly requests: RequestLog;
  private sites = new WaitSites((id) => this.reader.currentId(id));
  private waitingAtEnd: readonly ThreadReport[] = [];
  /** Threads that ended before this have yet to be looked at for merging. */
  private mergesBeforeNs: number | undefined;
  /** Undefined while paused. */
  private windowStartNs: number | undefined;

  constructor(
    private readonly programs: ProfilePrograms,
    private readonly reader: StackReader,
    private readonly wants: ProfileSettings & { readonly endsWithItsThreads: boolean },
  ) {
    this.briefThreads = new BriefThreads(wants.tickPeriodNs);
    this.requests = new RequestLog(programs.requestMaps, wants.windowMs);
    this.timeline = wants.timeline ? new TimelineLog() : undefined;
  }

  get isRecording(): boolean {
    return this.windowStartNs !== undefined;
  }

  get recordedNs(): number {
    return this.ledger.windows.reduce((sum, window) => sum + window.recordedNs, 0);
  }

  get rowCount(): number {
    return rowCountOf(this.ledger.windows);
  }

  noteWatched(): void {
    this.ledger.noteWatched();
  }

  /** Picks up the target's threads and has the kernel announce the files that they have mapped. */
  findFiles(): void {
    this.programs.sweep(SWEEP_FIND_FILES);
    this.reader.drain();
  }

  /** Empties the ring buffers. Returns whether a thread has exited. */
  poll(): boolean {
    this.programs.cpuEvents.poll();
    const sawExit = this.drainThreadEvents();
    this.requests.poll();
    this.reader.drain();
    return sawExit;
  }

  start(): void {
    const startNs = this.programs.beginWindow();
    this.programs.setRecording(true);
    this.passOver(startNs);
    this.windowStartNs = startNs;
  }

  /** Ends a window. While paused, it only keeps up with the threads. With `pause`, no other begins. */
  closeWindow(pause = false): void {
    const { programs, windowStartNs: startNs } = this;
    const endNs = programs.beginWindow();
    if (startNs === undefined) {
      this.passOver(endNs);
      return;
    }
    const threads = this.book.closeWindow(this.sweep(this.wants.offCpu ? SWEEP_STACKS : SWEEP_TOTALS), endNs);
    if (pause) programs.setRecording(false);
    // Before the amounts, so that stacks that are alike share a row. Only once: raw stacks go on coming until the event
    // loop has had a turn to load their table.
    this.reader.drain();
    const window = new WindowRows(this.sites, { startNs, endNs });
    programs.drainAmounts(window.addAmount);
    window.reconcile(threads, this.briefThreads);
    for (const [id, estimatedNs] of window.estimatesBeyond(threads)) this.book.advance(id, estimatedNs);
    const targetEndNs = this.wants.endsWithItsThreads ? this.book.allEndedNs() : undefined;
    // However late the profiler hears of it, the recording ends when the target does.
    const isAfterEnd = targetEndNs !== undefined && targetEndNs <= startNs && this.ledger.windows.length > 0;
    if (!isAfterEnd) this.ledger.add(startNs, Math.max(startNs, Math.min(endNs, targetEndNs ?? endNs)), window.rows);
    this.timeline?.closeWindow({ startNs, endNs }, threads, this.sites);
    this.requests.closeWindow(this.ledger.windows);
    this.standoffs.update(this.book, endNs);
    this.windowStartNs = pause ? undefined : endNs;
    this.waitingAtEnd = [...threads.values()].flatMap(({ atEnd }) =>
      atEnd && atEnd.state !== STATE_RUNNING ? [atEnd] : [],
    );
    // A timeline has a lane for each thread, and a limit of its own.
    if (!this.timeline) this.mergesBeforeNs = startNs;
    // What came between the end and the switching off belongs to no window.
    if (pause) this.closeWindow();
  }

  collection(): CollectedWindows {
    const { timeline } = this;
    return {
      sites: this.sites,
      windows: this.ledger.windows,
      intervals: timeline && {
        rows: timeline.intervals,
        length: timeline.intervals.length,
        fullAtNs: timeline.fullAtNs,
      },
      threads: this.book.reports(() => this.threadsNamedOutsideWindows()),
      waiting: this.waitingAtEnd,
      standoffs: this.standoffs.all,
      followed: this.requests.collection(),
    };
  }

  get keptRequests(): FollowedRequests['requests'] {
    return this.requests.collection().requests;
  }

  /** Call between the ends of windows. Each of the two takes long when threads come and go, and drains nothing. */
  mergeEndedThreads(): void {
    const beforeNs = this.mergesBeforeNs;
    this.mergesBeforeNs = undefined;
    if (beforeNs === undefined) return;
    const poolIds = this.book.mergeEnded(beforeNs, () => this.threadsNamedOutsideWindows());
    if (poolIds.size > 0) this.ledger.renumber([THREAD, WAKER_THREAD], (id) => poolIds.get(id) ?? id);
  }

  /** Merges the lightest stacks into one when there are too many. Returns whether it did, so that they can be freed. */
  mergeLightStacks(): boolean {
    const { sites, ledger } = this;
    if (sites.length <= MAX_SITES || this.timeline) return false;
    const waits = [...this.waitingAtEnd, ...this.standoffs.all].map(({ wait }) => wait);
    const onPaths = sightingsOf(piecesOf(this.requests.collection()));
    const pinned = [...waits, ...onPaths].map(({ stackId, resourceId }) => sites.indexOf(stackId, resourceId));
    this.sites = new WaitSites(this.reader.currentId);
    const kept = keepHeaviestSites(sites, ledger.windows, pinned, this.sites);
    ledger.renumber([SITE, WAKER_SITE], (site) => (site === NONE ? NONE : kept[site]));
    this.briefThreads.clear();
    return true;
  }

  /** Forgets the windows that have been closed. */
  clear(): void {
    this.programs.beginProfile();
    this.requests.clear(this.ledger.windows.at(-1)?.endNs ?? 0);
    this.ledger.clear();
    this.briefThreads.clear();
    this.timeline?.clear();
    this.sites = new WaitSites(this.reader.currentId);
    this.waitingAtEnd = [];
    this.standoffs.forgetEnded(this.book);
    this.book.forgetEnded();
  }

  private threadsNamedOutsideWindows(): Set<number> {
    const followed = this.requests.collection();
    const turns = followed.requests.map(({ turn }) => turn);
    return new Set([
      ...this.standoffs.all.flatMap(({ waiterId, ownerId }) => [waiterId, ownerId]),
      ...[...followed.endpoints, ...turns, ...sightingsOf(piecesOf(followed))].map(({ threadId }) => threadId),
    ]);
  }

  /** Sets the threads' accounts to their clocks, so that the time up to `endNs` is in no window. */
  private passOver(endNs: number): void {
    this.book.closeWindow(this.sweep(SWEEP_TOTALS), endNs);
    this.programs.drainAmounts(() => {});
  }

  private drainThreadEvents(): boolean {
    let sawExit = false;
    this.programs.exits.drain((bytes, at) => {
      sawExit = true;
      this.book.noteExit(readThreadReport(bytes, at));
    });
    if (this.timeline) this.programs.intervals.drain(this.timeline.addRecord);
    return sawExit;
  }

  private sweep(mode: number): ThreadReport[] {
    const bytes = this.programs.sweep(mode);
    // A thread that the sweep missed has exited, and its report is there by now.
    this.drainThreadEvents();
    return Array.from({ length: bytes.length / ThreadRecord.BYTES }, (_, index) =>
      this.reader.locks.withHolder(readThreadReport(bytes, index * ThreadRecord.BYTES)),
    );
  }
}
