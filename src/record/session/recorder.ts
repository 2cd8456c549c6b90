import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { interpret } from '../../aggregate/meaning/interpret';
import { errorMessage, UsageError } from '../../base/errors';
import { NoticeLog } from '../../base/notices';
import { formatDuration } from '../../base/text/quantities';
import { startSymbolizer } from '../../binary/symbols/client';
import type { Symbolizer } from '../../binary/symbols/symbolizer';
import { MAX_USER_FRAMES } from '../../loader/abi';
import type { ProfileSettings } from '../../loader/profile-plan';
import { ProfilePrograms } from '../../loader/profile-programs';
import type { Profile, ProfileMeta } from '../../profile/model';
import { requireProfilingHost } from '../../system/host/preflight';
import { openContainerDirectory } from '../../system/target/containers/directory';
import type { CommandProcesses } from '../../system/target/end-command';
import { MAX_SITES } from '../accounts/stack-budget';
import { type CollectedWindows, WindowCollector } from '../accounts/window-collector';
import { ProfileMaker } from '../assembly/profile-maker';
import { EarlyConnections } from '../requests/early-connections';
import { withFewerPaths } from '../requests/request-log';
import { announceCommandFiles } from '../stacks/command-files';
import { StackReader } from '../stacks/stack-reader';
import { TaskLog } from '../stacks/task-log';
import { Cadence } from './cadence';
import { CostMeter } from './cost-meter';
import type { Ending } from './ending';
import { LossReport } from './losses';
import type { RecordOptions } from './options';
import { settingsFor } from './settings';
import { Subject, type SubjectHooks } from './subject';

const SCOPE_REFRESH_MS = 1000;
/** Ending a window takes time for each thread in it, and nothing is drained meanwhile. */
const MAX_EXITS_IN_WINDOW = 1000;
const MAX_INTERPRETED_ROWS = 10_000;
const MAX_STACK_IDS = 3 * MAX_SITES;
const GENERATION_MS = 60_000;
/** How long the last switch of a command may come after its parent has heard of its exit. */
const EXIT_REPORT_MS = 200;
const FIRST_SIGNAL_STATUS = 129;

/** A live recording: joins the target, the BPF programs and the symbolizer, and makes profiles of what they find. */
export class Recorder {
  /** Resolves when the target has gone. What was recorded can still be read. */
  readonly ended: Promise<Ending>;
  private end: (ending: Ending) => void = () => {};
  private readonly reader: StackReader;
  private readonly collector: WindowCollector;
  private readonly maker: ProfileMaker;
  private readonly tasks: TaskLog;
  private readonly losses: LossReport;
  private readonly cost: CostMeter;
  private readonly cadence: Cadence;
  private readonly earlyConnections = new EarlyConnections();
  private timer: NodeJS.Timeout | undefined;
  private pollMs = 0;
  private fileCount = 0;
  private nextWindowMs = 0;
  private nextRefreshMs = 0;
  private generationStartMs = performance.now();
  private making: Promise<unknown> = Promise.resolve();
  private closed = false;
  private closing: Promise<void> | undefined;
  private ranToEnd = false;

  private constructor(
    private readonly options: RecordOptions,
    private readonly settings: ProfileSettings,
    private readonly subject: Subject,
    private readonly programs: ProfilePrograms,
    private readonly symbolizer: Symbolizer,
    private readonly notices: NoticeLog,
  ) {
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
    this.reader = new StackReader(programs.stackMaps, symbolizer, settings.maxUserFrames, notices.add);
    const endsWithItsThreads = subject.endsWithItsThreads || options.target.kind === 'command';
    this.collector = new WindowCollector(programs, this.reader, { ...settings, endsWithItsThreads });
    const directory = openContainerDirectory(notices.add);
    this.maker = new ProfileMaker(this.reader, symbolizer, this.collector.book, directory, settings);
    // Tasks move from thread to thread, so they are no part of a target that is only some threads.
    const taskPeriodMs = settings.offCpu && options.target.kind !== 'tids' ? settings.tickPeriodNs / 1e6 : undefined;
    const keptRequests = () => this.collector.keptRequests.map(({ turn }) => turn);
    this.tasks = new TaskLog(this.reader.runtimes, symbolizer, taskPeriodMs, keptRequests, notices.add);
    this.losses = new LossReport(programs);
    this.cost = new CostMeter(programs, symbolizer);
    this.cadence = new Cadence(options.windowMs);
  }

  /** Gets everything ready, the target's unwind tables included. Throws a `WallprofError` that says what is not. */
  static async open(options: RecordOptions, hooks: SubjectHooks): Promise<Recorder> {
    requireProfilingHost();
    const notices = new NoticeLog(hooks.onNotice);
    let recorder: Recorder | undefined;
    // First, since it takes the longest to come up.
    const symbolizer = startSymbolizer({
      onNotice: notices.add,
      onBetterNames: (fileId) => recorder?.maker.renameFile(fileId),
      sourceLines: options.sourceLines,
    });
    try {
      const settings = await settingsFor(options, notices.add);
      const subject = await Subject.find(options, { ...hooks, onNotice: notices.add });
      const programs = await ProfilePrograms.load(settings, await subject.seemsToRunRuntime());
      recorder = new Recorder(options, settings, subject, programs, symbolizer, notices);
      await recorder.attach();
      return recorder;
    } catch (error) {
      await (recorder ?? symbolizer).close();
      throw error;
    }
  }

  get title(): string {
    return this.subject.title;
  }

  get isRecording(): boolean {
    return this.collector.isRecording;
  }

  /** As of the last window. */
  progress(): { recordedNs: number; threadCount: number; rowCount: number } {
    const { recordedNs, book, rowCount } = this.collector;
    return { recordedNs, threadCount: book.livingThreads.size, rowCount };
  }

  /** Snapshots will be taken every few seconds, so old windows merge sooner. */
  noteWatched(): void {
    this.collector.noteWatched();
  }

  /** Starts the clock, or starts it again after `stop`. A command is launched now, unless it has been. */
  async start(): Promise<void> {
    const launch = await this.subject.prepareLaunch(this.programs.scope);
    this.requireOpen();
    if (this.isRecording) throw new UsageError('the profiler has been started already', 'Call stop() first.');
    if (this.collector.recordedNs === 0) this.cost.reset();
    this.collector.start();
    if (this.settings.offCpu && this.collector.recordedNs === 0)
      this.earlyConnections.noteStart(
        new Set(Array.from(this.collector.book.livingThreads, ({ report }) => report.pid)),
      );
    this.watchEventLoops();
    this.tasks.update(true);
    this.nextWindowMs = performance.now() + this.cadence.windowMs(0, 0);
    this.keepPace(true);
    if (launch) this.follow(launch());
  }

  /** Launches the command with the clock stopped. */
  async launch(): Promise<void> {
    const launch = await this.subject.prepareLaunch(this.programs.scope);
    if (launch) this.follow(launch());
  }

  /** Stops the clock. */
  stop(): void {
    this.requireOpen();
    if (!this.isRecording) throw new UsageError('the profiler is not running', 'Call start() first.');
    this.collector.closeWindow(true);
    this.tasks.update(false);
  }

  /** Everything since the start, or since the last `reset` or `rotate`. `isLast` spares no effort to find names. */
  snapshot(isLast = !this.isRecording): Promise<Profile> {
    return this.rawSnapshot(isLast).then(nextTurn).then(interpret);
  }

  /** The same, before `interpret`. */
  rawSnapshot(isLast: boolean): Promise<Profile> {
    return this.evidenceOf(this.collect(), isLast);
  }

  /**
   * A snapshot that is only to be saved. Working out what the waits mean cannot pause, and every reader of the file does
   * it again, so a large checkpoint goes without. Other readers of pprof then find no reasons in it.
   */
  async checkpoint(signal: AbortSignal): Promise<Profile> {
    const collection = this.collect();
    const profile = await this.evidenceOf(
      { ...collection, followed: withFewerPaths(collection.followed) },
      false,
      signal,
    );
    return profile.samples.length > MAX_INTERPRETED_ROWS ? profile : interpret(await nextTurn(profile));
  }

  private evidenceOf(collection: CollectedWindows, isLast: boolean, signal?: AbortSignal): Promise<Profile> {
    const details = this.details(collection);
    const tasks = this.tasks.collect();
    return this.inTurn(async () => {
      await nextTurn();
      return this.maker.make(collection, tasks, details, isLast, signal);
    });
  }

  /** Takes a snapshot and forgets it, so that the next begins where this ends. Memory then stays flat. */
  rotate(): Promise<Profile> {
    const profile = this.snapshot();
    this.forget();
    return profile;
  }

  reset(): void {
    this.maker.touch(this.collect());
    this.forget();
  }

  /** Undefined unless a command has been launched. */
  async commandProcesses(): Promise<CommandProcesses | undefined> {
    const pid = this.subject.command?.pid;
    const followedPids = new Set(Array.from(this.collector.book.livingThreads, ({ report }) => report.pid));
    return pid === undefined ? undefined : { pid, followedPids: [...followedPids] };
  }

  /** Frees every map, descriptor and helper. A launched command is left running. */
  close(): Promise<void> {
    this.closing ??= this.release();
    return this.closing;
  }

  private async release(): Promise<void> {
    this.closed = true;
    clearInterval(this.timer);
    this.end({ reason: 'the profiler has been closed' });
    await this.making;
    const symbolizerClosed = this.symbolizer.close();
    this.programs.detach();
    await symbolizerClosed;
    await this.reader.files.settle();
    this.reader.close();
    await this.programs.close();
  }

  private async attach(): Promise<void> {
    const { programs } = this;
    programs.scope.ignoreHelpers(this.symbolizer.helperPids());
    await this.refreshScope();
    programs.attach();
    this.collector.findFiles();
    const { target } = this.options;
    if (target.kind === 'command') await announceCommandFiles(target.argv, programs, this.reader);
    await this.reader.settle();
    // Only now is it known which files hold runtimes, and so which processes need a record before their first stack.
    if (programs.stackMaps.runtimes.hasRuntimes) {
      this.collector.findFiles();
      await this.reader.settle();
      await this.tasks.follow(false);
    }
    this.keepPace(true);
  }

  private watchEventLoops(): void {
    if (this.reader.runtimes.hasEventLoops) this.programs.watchEventLoops();
  }

  private keepPace(sawTurnover: boolean): void {
    if (sawTurnover) this.cadence.noteTurnover(performance.now());
    const pollMs = this.cadence.pollMs(performance.now());
    if (pollMs === this.pollMs) return;
    this.pollMs = pollMs;
    clearInterval(this.timer);
    this.timer = setInterval(() => {
      this.tick().catch((error) => this.fail(error));
      // The pause counts from here. Slow polls would otherwise leave no time for the tables whose lack makes them slow.
      queueMicrotask(() => this.timer?.refresh());
    }, pollMs);
  }

  private async tick(): Promise<void> {
    const { collector } = this;
    const sawExit = collector.poll();
    collector.mergeEndedThreads();
    this.tasks.follow(this.isRecording);
    const { announcedCount } = this.reader.files;
    this.keepPace(sawExit || announcedCount > this.fileCount);
    this.fileCount = announcedCount;
    const mayHaveEnded = sawExit && this.subject.endsWithItsThreads && collector.book.isEmpty;
    if (mayHaveEnded || collector.book.newExitCount >= MAX_EXITS_IN_WINDOW || performance.now() >= this.nextWindowMs) {
      this.endWindow();
      this.maker.lookAhead();
      const hasEnded = this.subject.endsWithItsThreads && collector.book.isEmpty;
      if (hasEnded) this.end({ reason: 'the target has exited' });
    }
    if (performance.now() >= this.nextRefreshMs) await this.refreshScope();
    await this.maker.watchJitCode(() => this.closed || this.endWindow());
  }

  /** Collects the totals now, and not when that is next due. */
  endWindow(): void {
    const startMs = performance.now();
    this.collector.closeWindow();
    this.earlyConnections.noteWindowEnd();
    if (this.isRecording) this.tasks.update(true);
    if (this.collector.mergeLightStacks() || this.hasGatheredIds()) this.freeUnusedStacks();
    this.reader.noteWindow(this.collector.book.livingThreads);
    this.watchEventLoops();
    this.nextWindowMs = startMs + this.cadence.windowMs(this.collector.recordedNs / 1e6, performance.now() - startMs);
  }

  /** Waits for what the readers of files and runtimes have been asked so far. */
  settle(): Promise<void> {
    return this.reader.settle();
  }

  private async refreshScope(): Promise<void> {
    this.nextRefreshMs = Number.POSITIVE_INFINITY;
    const isThere = await this.subject.refresh(this.programs.scope, () => !this.closed);
    if (!isThere) this.end({ reason: 'the target has exited' });
    // The sweep that ends a window picks up the newcomers.
    if (this.programs.scope.takeHasGrown()) this.nextWindowMs = 0;
    this.nextRefreshMs = performance.now() + SCOPE_REFRESH_MS;
  }

  private async follow({ pid, exited }: NonNullable<Subject['command']>): Promise<void> {
    const exitCode = await exited;
    this.ranToEnd = this.isRecording && exitCode < FIRST_SIGNAL_STATUS;
    for (const deadline = performance.now() + EXIT_REPORT_MS; !this.closed && performance.now() < deadline; ) {
      this.collector.poll();
      if (this.collector.book.hasEnded(pid)) break;
      await sleep(1);
    }
    this.end({ reason: `the command has exited with status ${exitCode}`, exitCode });
  }

  private fail(error: unknown): void {
    clearInterval(this.timer);
    this.notices.add({ message: `the recording ended early: ${errorMessage(error)}`, isLoss: true });
    this.end({ reason: errorMessage(error), failed: true });
  }

  private collect(): CollectedWindows {
    this.requireOpen();
    if (this.isRecording) this.endWindow();
    return this.collector.collection();
  }

  /** Many of the kernel's ids stand for one stack. Those that are needed again are sent again. */
  private hasGatheredIds(): boolean {
    return this.reader.catalog.stacks.idCount > MAX_STACK_IDS && this.isGenerationOver();
  }

  private isGenerationOver(): boolean {
    return performance.now() - this.generationStartMs > GENERATION_MS;
  }

  private freeUnusedStacks(): void {
    this.generationStartMs = performance.now();
    this.inTurn(() => {
      this.maker.touch(this.collector.collection());
      return this.maker.beginGeneration();
    });
  }

  private forget(): void {
    this.collector.clear();
    this.tasks.clear();
    this.earlyConnections.clear();
    this.losses.reset();
    this.cost.reset();
    this.inTurn(async () => this.notices.trim());
    if (this.isGenerationOver()) this.freeUnusedStacks();
  }

  /** The notices are read last, since looking up names can add to them. */
  private details({ intervals, windows }: CollectedWindows): () => Partial<ProfileMeta> {
    const losses = this.losses.notices();
    if (intervals?.fullAtNs !== undefined) {
      losses.push({
        message: `the timeline is full, and ends after ${formatDuration(intervals.fullAtNs - windows[0].startNs)}`,
        fix: 'The totals go on to the end. For a whole timeline, record for less time or with a lower -F.',
        isLoss: true,
      });
    }
    const cost = this.cost.read();
    const frequencyHz = Math.round(1e9 / this.settings.tickPeriodNs);
    const fixed = {
      ...this.subject.details,
      title: this.title,
      frequencyHz,
      ...(this.settings.maxUserFrames < MAX_USER_FRAMES && { maxDepth: this.settings.maxUserFrames }),
      ...(this.earlyConnections.counts && { earlyConnections: this.earlyConnections.counts }),
      hasLocks: this.settings.locks,
      ranToEnd: this.ranToEnd,
      cost,
    };
    return () => ({ ...fixed, notices: [...this.notices.all, ...losses] });
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.making.then(work);
    this.making = result.catch(() => {});
    return result;
  }

  private requireOpen(): void {
    if (this.closed) throw new UsageError('the profiler has been closed', 'Make a new one.');
  }
}
