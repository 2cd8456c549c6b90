import { release } from 'node:os';
import { errorCode, WallprofError } from '../errors';
import { onlineCpus } from '../host/cpus';
import { explainPerfEventRefusal } from '../host/preflight';
import { Amount, AmountKey, Control, FileEntry, SENT_SLOTS } from './abi';
import type { BpfHashMap, EntryVisitor } from './bpf-map';
import { BpfObject, type ProgramStatistics } from './bpf-object';
import { readU64, writeU64 } from './bytes';
import { chooseResumeHook, type KernelFeatures, probeKernel, type ResumeHook } from './kernel-features';
import { KernelScope } from './kernel-scope';
import { CPU_CLOCK, openSamplingEvent, PERF_TYPE_SOFTWARE, PERF_TYPE_TRACEPOINT, type PerfEvent } from './perf-event';
import { type ProfileSettings, planProfile, tracepointPrograms } from './profile-plan';
import type { RingBuffer } from './ring-buffer';
import { type StoredTable, TableStore } from './table-store';

export type RingName = 'definitions' | 'raw_stacks' | 'exits' | 'intervals';

/** bpf/profile.bpf.c in the kernel: bytes go in and come out, and what they mean is the recording's business. */
export class ProfilePrograms {
  readonly resumeHook: ResumeHook;
  readonly scope: KernelScope;
  readonly tables: TableStore;
  readonly rings: Readonly<Record<RingName, RingBuffer>>;
  private readonly features: KernelFeatures;
  private readonly object: BpfObject;
  private readonly control: Buffer;
  private readonly sentIds: Buffer;
  private readonly files: BpfHashMap;
  private readonly amounts: readonly BpfHashMap[];

  /** Loads the programs. Nothing runs until `attach`. */
  constructor(private readonly settings: ProfileSettings) {
    this.features = probeKernel();
    this.resumeHook = settings.offCpu ? chooseResumeHook(this.features) : { kind: 'none' };
    const object = new BpfObject('profile', planProfile(settings, this.features, this.resumeHook));
    this.object = object;
    try {
      this.control = object.memory('.data.control', Control.BYTES);
      object.run('inspect_profiler');
      if (this.control.readUInt32LE(Control.readsMappings) === 0) {
        throw new WallprofError(
          `Linux ${release()} keeps a process's mappings in a form that this wallprof cannot read`,
          'Upgrade wallprof.',
        );
      }
      this.scope = new KernelScope(object, settings.followsChildren);
      this.sentIds = object.memory('sent_ids', SENT_SLOTS * 8);
      this.files = object.hashMap('files', 8, FileEntry.BYTES);
      this.amounts = ['even_amounts', 'odd_amounts'].map((name) => object.hashMap(name, AmountKey.BYTES, Amount.BYTES));
      this.rings = {
        definitions: object.ringBuffer('definitions'),
        raw_stacks: object.ringBuffer('raw_stacks'),
        exits: object.ringBuffer('exits'),
        intervals: object.ringBuffer('intervals'),
      };
      this.tables = new TableStore(object.mapFd('table_chunks'));
    } catch (error) {
      object.close();
      throw error;
    }
  }

  /** Starts the threads' clocks. Stacks are taken only between `setRecording(true)` and `setRecording(false)`. */
  attach(): void {
    const { object, resumeHook, settings } = this;
    try {
      if (resumeHook.kind === 'kprobe') object.attachKprobe('on_resume_by_kprobe', resumeHook.symbol);
    } catch (error) {
      if (errorCode(error) !== 'EACCES' && errorCode(error) !== 'EPERM') throw error;
      throw new WallprofError('the kernel refused to set a kprobe', explainPerfEventRefusal());
    }
    for (const name of tracepointPrograms(settings, this.features, resumeHook)) object.attach(name);
    for (const cpu of onlineCpus()) {
      object.attachPerfEvent('on_sample', openSamplingEvent(CPU_CLOCK, { period: settings.tickPeriodNs }, cpu));
    }
    for (const [index, event] of settings.events.entries()) this.attachEvent(event, index + 1);
  }

  /** The root directory of this process, as records name roots. */
  get ownRootId(): number {
    return readU64(this.control, Control.ownRootId);
  }

  /** Ends the current window, and returns the instant at which the next began. */
  beginWindow(): number {
    this.object.run('begin_window');
    return readU64(this.control, Control.windowStartNs);
  }

  /** Recording counts from the start of the current window. */
  setRecording(recording: boolean): void {
    const { control } = this;
    if (recording) control.copy(control, Control.recordingStartNs, Control.windowStartNs, Control.windowStartNs + 8);
    control.writeUInt32LE(Number(recording), Control.recording);
  }

  /** Picks up tasks that are in scope, and returns a `thread_record` for each target thread. */
  sweep(mode: number): Buffer {
    this.control.writeUInt32LE(mode, Control.sweepMode);
    return this.object.iterate('sweep');
  }

  /** Empties the map of the window before the current one. */
  drainAmounts(visit: EntryVisitor): void {
    this.amounts[~this.control[Control.windowStartNs] & 1].drain(visit);
  }

  counter(index: number): number {
    return readU64(this.control, Control.counters + 8 * index);
  }

  setFile(key: number, id: number, status: number, table?: StoredTable & { rowCount: number }): void {
    const entry = Buffer.alloc(FileEntry.BYTES);
    entry.writeUInt32LE(id, FileEntry.id);
    entry.writeUInt32LE(status, FileEntry.status);
    entry.writeUInt32LE(table?.chunk ?? 0, FileEntry.chunk);
    entry.writeUInt32LE(table?.firstSlot ?? 0, FileEntry.firstSlot);
    entry.writeUInt32LE(table?.rowCount ?? 0, FileEntry.rowCount);
    this.files.set(fileKey(key), entry);
  }

  /** The file gets a new id, and is announced again, when it is next seen. */
  forgetFile(key: number): void {
    this.files.delete(fileKey(key));
  }

  /** Makes the kernel send every stack and resource again when it next meets it. */
  forgetSentIds(): void {
    this.sentIds.fill(0);
  }

  statistics(): ProgramStatistics[] {
    return this.object.statistics();
  }

  detach(): void {
    this.object.detach();
  }

  async close(): Promise<void> {
    await this.tables.close();
    this.object.close();
  }

  private attachEvent(event: PerfEvent, number: number): void {
    const { object, settings } = this;
    const cpus = onlineCpus();
    // A program on a tracepoint runs on every CPU, whichever the event was opened for.
    if (event.type === PERF_TYPE_TRACEPOINT) {
      object.attachPerfEvent('on_tracepoint', openSamplingEvent(event, { period: 1 }, cpus[0]), number);
      return;
    }
    const isClock = event.type === PERF_TYPE_SOFTWARE && event.config <= 1n;
    const rate =
      event.type === PERF_TYPE_SOFTWARE && !isClock
        ? { period: 1 }
        : { frequencyHz: Math.round(1e9 / settings.tickPeriodNs) };
    for (const cpu of cpus) object.attachPerfEvent('on_sample', openSamplingEvent(event, rate, cpu), number);
  }
}

function fileKey(key: number): Buffer {
  const bytes = Buffer.alloc(8);
  writeU64(bytes, 0, key);
  return bytes;
}
