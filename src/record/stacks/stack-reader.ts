import type { Notice } from '../../base/notices';
import { TWO_TO_32 } from '../../base/words';
import type { Symbolizer } from '../../binary/symbols/symbolizer';
import type { UnwoundStack } from '../../binary/unwind/table-format';
import {
  ArgumentsRecord,
  END_AT_ROOT,
  NAME_BYTES,
  type Origin,
  RECORD_ARGUMENTS,
  RECORD_FILE,
  RECORD_MEMORY,
  RECORD_RUNTIME_PROCESS,
  RECORD_STACK,
  readOrigin,
  STACK_HAS_JIT_CODE,
  STACK_OF_OUTSIDER,
  STACK_RAW,
  STACK_TRUNCATED,
  StackRecord,
} from '../../loader/abi';
import { readText, readU32, readU64 } from '../../loader/bytes';
import { type Resource, readAnnouncedFile, readResource, type ThreadReport } from '../../loader/records';
import type { StackMaps } from '../../loader/stack-maps';
import { NONE } from '../../profile/model';
import { codeFileAmong } from '../../system/target/command-title';
import { AddressStacks, KERNEL_SPACE } from './address-stacks';
import { FileRegistry } from './file-registry';
import { type PlacedFrame, readPlacedFrames, readUserPath } from './frame-words';
import { KernelFunctions } from './kernel-functions';
import { RawStacks } from './raw-stacks';
import { Roots } from './roots';
import { RuntimeLocks } from './runtime-locks';
import { RuntimeProcesses } from './runtime-processes';
import type { StackDefinition } from './stack-definitions';

/** The kernel's ids are either tiny or above 2^51. */
const FIRST_OWN_STACK_ID = 16;

const MAX_FILE_ROUNDS = 16;
const MAX_RUNTIME_ROUNDS = 4;

/** Reads what bpf/stacks/stacks.h sends, keeps the kernel supplied with tables, and says what each stack id stands for. */
export class StackReader {
  readonly roots = new Roots();
  readonly files: FileRegistry;
  readonly runtimes: RuntimeProcesses;
  readonly locks = new RuntimeLocks(
    (id) => this.runtimes.get(id),
    (id) => this.resource(id),
  );
  catalog = new AddressStacks();
  private previous = new AddressStacks();
  private retiredFileIds: number[] = [];
  /** By a stack's id, that of its copy, made when JIT code in it was replaced. */
  private readonly successors = new Map<number, number>();
  private nextOwnStackId = FIRST_OWN_STACK_ID;
  private readonly rawStacks: RawStacks;
  private readonly kernelFunctions: KernelFunctions;

  constructor(
    private readonly maps: StackMaps,
    symbolizer: Symbolizer,
    maxUserFrames: number,
    onNotice: (notice: Notice) => void,
  ) {
    this.files = new FileRegistry(maps, this.roots, symbolizer, onNotice);
    this.runtimes = new RuntimeProcesses(maps, this.files, symbolizer, onNotice);
    this.rawStacks = new RawStacks(this.files, this.runtimes, maxUserFrames);
    this.kernelFunctions = new KernelFunctions(symbolizer);
  }

  /** Call often: a file must be opened while its process lives. */
  drain(): void {
    // A raw stack's files are announced before it is sent, so in this order they are never missing.
    this.maps.rawStacks.drain((bytes, at) => this.rawStacks.addRecord(bytes, at));
    this.maps.definitions.drain((bytes, at) => {
      const type = bytes.readUInt32LE(at);
      if (type === RECORD_STACK) {
        this.addStack(bytes, at);
      } else if (type === RECORD_FILE) {
        this.files.add(readAnnouncedFile(bytes, at));
      } else if (type === RECORD_RUNTIME_PROCESS) {
        this.runtimes.addProcess(bytes, at);
      } else if (type === RECORD_ARGUMENTS) {
        this.addArguments(bytes, at);
      } else if (type === RECORD_MEMORY) {
        this.runtimes.addCopy(bytes, at);
      } else {
        const resource = readResource(bytes, at);
        this.catalog.resources.set(resource.id, resource);
        this.locks.add(resource);
        this.files.want(resource.fileId);
      }
    });
    this.rawStacks.unwindWhatCanBe();
    this.locks.askAboutFresh();
    this.runtimes.poll(this.catalog);
  }

  /** Waits until every stack that has been sent is as whole as it will get. */
  async settle(): Promise<void> {
    this.drain();
    // A table lets a copy of a stack go on, perhaps into a file that has not been read yet.
    for (let round = 0; round < MAX_FILE_ROUNDS && (await this.files.settle()); round++) this.drain();
    // Each answer may let a copy of a stack go on, to more code that has to be asked about.
    for (let round = 0; round < MAX_RUNTIME_ROUNDS && (await this.runtimes.settle()); round++) {
      this.rawStacks.unwindWhatCanBe();
      this.runtimes.poll(this.catalog);
    }
  }

  /** Call at the end of each window, with the threads that live. */
  noteWindow(threads: ReadonlySet<{ readonly report: ThreadReport }>): void {
    if (!this.maps.runtimes.hasRuntimes) return;
    this.runtimes.noteWindow(threads);
    this.locks.askAboutHolders(threads);
    this.runtimes.poll(this.catalog);
  }

  get hasEarlierGeneration(): boolean {
    return this.previous.paths.length + this.previous.resources.size > 0;
  }

  stack(id: number): StackDefinition | undefined {
    const stack = this.catalog.stacks.get(id);
    const older = stack ? undefined : this.previous.stacks.get(id);
    return older ? this.catalog.copyStack(id, older, this.previous) : stack;
  }

  /** The kernel knows a stack by its addresses. This is the id for the functions that those hold now. */
  readonly currentId = (id: number): number => this.catalog.stacks.firstLike(this.successors.get(id) ?? id);

  /** Time that has been counted keeps the old functions, and later time goes to whatever is at their addresses now. */
  replaceJitCode(locations: readonly number[]): void {
    const { catalog, successors } = this;
    const outdated = new Set(catalog.replace(locations));
    for (const id of catalog.stacks.ids()) {
      const isKernels = id >= this.nextOwnStackId;
      const stack = isKernels && outdated.has(this.currentId(id)) ? catalog.stacks.get(id) : undefined;
      if (!stack) continue;
      successors.set(id, this.nextOwnStackId);
      catalog.copyStack(this.nextOwnStackId++, stack, catalog);
    }
  }

  /** The script or source file that a process was started on, if it was started during the recording. */
  argumentOf(processId: number): string | undefined {
    const argument = this.catalog.arguments.get(processId) ?? this.previous.arguments.get(processId);
    if (argument) this.catalog.arguments.set(processId, argument);
    return argument;
  }

  resource(id: number): Resource | undefined {
    const resource = this.catalog.resources.get(id) ?? this.previous.resources.get(id);
    if (resource) this.catalog.resources.set(id, resource);
    return resource;
  }

  /**
   * Keeps an endless recording from growing. What is neither sent nor looked up again before the next call is
   * forgotten then, and so are the files and roots that only it needed.
   */
  beginGeneration(): void {
    const { catalog, files } = this;
    for (const id of this.retiredFileIds) files.release(id);
    const usedFileIds = new Set(catalog.locations.keys[0].subarray(0, catalog.locations.length));
    for (const resource of catalog.resources.values()) usedFileIds.add(resource.fileId);
    for (const id of this.runtimes.fileIds) usedFileIds.add(id);
    this.runtimes.threadNames.beginGeneration();
    this.retiredFileIds = files.retire((id) => usedFileIds.has(id));
    this.roots.keepOnly(new Set([...files.rootIds, ...catalog.jitProcesses.map((process) => process.rootId)]));
    this.previous = catalog;
    this.catalog = new AddressStacks();
    this.successors.clear();
    this.maps.forgetSentIds();
  }

  close(): void {
    this.runtimes.close();
    this.files.close();
    this.roots.close();
  }

  private addArguments(bytes: Buffer, at: number): void {
    const start = at + ArgumentsRecord.words;
    const words = bytes.toString('utf8', start, start + bytes.readUInt32LE(at + ArgumentsRecord.length)).split('\0');
    // The last may have been cut short.
    const argument = codeFileAmong(words.slice(0, -1));
    if (argument) this.catalog.arguments.set(readU64(bytes, at + ArgumentsRecord.processId), argument);
  }

  private addStack(bytes: Buffer, at: number): void {
    const { catalog } = this;
    const id = readU64(bytes, at + StackRecord.id);
    if (catalog.stacks.has(id)) return;
    const flags = bytes.readUInt16LE(at + StackRecord.flags);
    const needsOrigin = flags & (STACK_HAS_JIT_CODE | STACK_RAW);
    const origin = needsOrigin ? readOrigin(bytes, at + StackRecord.origin) : undefined;
    if (origin) this.runtimes.noteStack(origin);
    const jitSpace = origin && flags & STACK_HAS_JIT_CODE ? this.jitSpaceOf(origin) : KERNEL_SPACE;

    const kernelStart = at + StackRecord.frames;
    const userStart = kernelStart + 8 * bytes.readUInt16LE(at + StackRecord.kernelCount);
    let kernel = NONE;
    let isInProfiler = false;
    for (let frame = userStart - 8; frame >= kernelStart; frame -= 8) {
      const low = readU32(bytes, frame);
      // These are never shown, and naming them would mean reading kallsyms again and again.
      isInProfiler = this.maps.isOwnCode(low);
      if (isInProfiler) break;
      const high = readU32(bytes, frame + 4) | 0;
      kernel = catalog.extend(kernel, KERNEL_SPACE, high, this.kernelFunctions.standIn(high, low | 0));
    }
    const userWords = bytes.readUInt16LE(at + StackRecord.userWords);
    const user = readUserPath(catalog, bytes, userStart, userWords, jitSpace);
    // The walk may have stopped for lack of a table that nobody has asked for yet.
    if (flags & (STACK_RAW | STACK_TRUNCATED)) {
      for (const location of catalog.locationsOf(user)) this.files.want(catalog.spaceOf(location));
    }

    catalog.stacks.set(id, {
      kernel,
      user,
      isInProfiler,
      // Until it is finished, a raw stack is as far as the kernel got.
      flags: flags & STACK_RAW ? flags | STACK_TRUNCATED : flags,
      end: bytes[at + StackRecord.end],
      syscall: bytes.readInt16LE(at + StackRecord.syscall),
      futexOperation: bytes.readUInt16LE(at + StackRecord.futexOperation),
      futexValue: bytes[at + StackRecord.futexValue],
      watches: bytes[at + StackRecord.watches],
      outsider: flags & STACK_OF_OUTSIDER ? readText(bytes, at + StackRecord.name, NAME_BYTES) : undefined,
    });
    if (!origin || !(flags & STACK_RAW)) return;
    const placed = readPlacedFrames(bytes, userStart, userWords);
    this.rawStacks.expect(id, origin.processId, (unwound) => this.finishRawStack(id, origin, unwound, placed));
  }

  private finishRawStack(
    id: number,
    origin: Origin,
    { frames, stackPointers, end }: UnwoundStack,
    placed: readonly PlacedFrame[],
  ): void {
    const { catalog } = this;
    const partial = this.stack(id);
    if (!partial || frames.length === 0 || placed.some(({ sp }) => sp === undefined)) return;
    let user = NONE;
    let outermost = placed.length - 1;
    for (let index = frames.length - 1; index >= 0; index--) {
      for (; outermost >= 0; outermost--) {
        const { frame, nativeCount, sp = 0 } = placed[outermost];
        if (index >= nativeCount && stackPointers[index] > sp) break;
        user = catalog.extendWithRuntimeFrame(user, this.jitSpaceOf(origin), frame);
      }
      const { fileId, offset } = frames[index];
      user = catalog.extend(user, fileId || this.jitSpaceOf(origin), offset / TWO_TO_32, offset % TWO_TO_32);
    }
    catalog.stacks.set(id, {
      ...partial,
      user,
      end,
      flags: end === END_AT_ROOT ? partial.flags & ~STACK_TRUNCATED : partial.flags,
    });
  }

  /** The root is opened now, because the process's perf map is in it. */
  private jitSpaceOf(origin: Origin): number {
    this.roots.fdOf(origin);
    return this.catalog.jitSpace(origin);
  }
}
