import type { Notice } from '../../base/notices';
import type { Arguments, Result } from '../../base/rpc';
import type { UnwindTable } from '../unwind/table-format';
import type { Opener } from './opener/client';
import type { TargetProcess } from './opener/protocol';
import type { ProbeSites } from './probes/probe-sites';
import type { FileRuntime, RuntimeAnswers, RuntimeQuestions, RuntimeTarget } from './runtime-protocol';

/**
 * Reads other people's files on behalf of a recording. It does so in a child process without privileges, so a bad
 * file costs its own names and nothing else: if the child dies or hangs it is started again, and no call here
 * rejects.
 */
export interface Symbolizer {
  readonly opener: Opener;
  /** As `addFile`, for a file that no stack is walked through. */
  outlineFile(file: MappedFile): Promise<FileOutline | undefined>;
  /** Where probes can go in a file. Resolves to undefined when it is damaged. */
  findSites<Question extends keyof ProbeSites>(
    fileId: number,
    question: Question,
    ...args: Arguments<ProbeSites[Question]>
  ): Promise<Result<ProbeSites[Question]> | undefined>;
  /** Registers a file and gets its unwind table. Resolves to undefined when it is no x86-64 ELF file. */
  addFile(file: MappedFile): Promise<LoadedFile | undefined>;
  /** One entry for each offset. */
  nameCode(fileId: number, fileOffsets: readonly number[]): Promise<CodeName[]>;
  /** Undefined where kallsyms has no answer. */
  nameKernelCode(addresses: BigUint64Array): Promise<(KernelName | undefined)[]>;
  kernelExtents(): Promise<KernelExtents | undefined>;
  /** Reads what the process's perf map has gained. Undefined where it has no name yet: ask again later. */
  nameJitCode(process: TargetProcess, addresses: readonly number[]): Promise<(SourceFunction | undefined)[]>;
  /** Addresses that `nameJitCode` has named, and at which a runtime has put another function since. */
  replacedJitCode(): Promise<ReplacedCode[]>;
  /** Gives a notice if files are still coming from debuginfod, for when their names can no longer be waited for. */
  reportUnfinishedDownloads(): Promise<void>;
  /** Names the global at `distance` bytes past the start of the writable mapping of `mappingFileOffset`. */
  nameData(fileId: number, mappingFileOffset: number, distance: number): Promise<string | undefined>;
  /** Undefined when the process's runtime cannot be read. */
  askRuntime(target: RuntimeTarget, questions: RuntimeQuestions): Promise<RuntimeAnswers | undefined>;
  /** Frees what is held for a file or a process that will not be asked about again. */
  forgetFile(fileId: number): void;
  forgetProcess(processId: number): void;
  forgetRuntime(processId: number): void;
  /** What the children have used so far, for the health report, and the pid of the one that reads. */
  usage(): { cpuNs: number; memoryBytes: number; pid?: number };
  helperPids(): number[];
  close(): Promise<void>;
}

export interface SymbolizerOptions {
  readonly onNotice: (notice: Notice) => void;
  /** Called when a file's names have improved, as after a download from debuginfod. */
  readonly onBetterNames?: (fileId: number) => void;
  /** False leaves DWARF alone: no source lines and no inlined frames. */
  readonly sourceLines?: boolean;
  /** How long one request may take before the child counts as hung. */
  readonly patienceMs?: number;
}

export interface MappedFile {
  readonly id: number;
  /** As the process sees it; `[vdso]` for the vDSO, which has no descriptors. */
  readonly path: string;
  /** Descriptors of the calling process, which keeps them open: the file, and the root of its mount namespace. */
  readonly fd?: number;
  readonly rootFd?: number;
}

export interface FileOutline {
  /** Whether it has more names than those that it exports, if only in a debug file. */
  readonly hasSymbols: boolean;
}

export interface LoadedFile {
  readonly buildId: string;
  readonly table: UnwindTable;
  readonly runtime?: FileRuntime;
}

export interface SourceFunction {
  readonly name: string;
  /** Empty when it adds nothing to `name`. */
  readonly fullName: string;
  readonly sourceFile: string;
  readonly line: number;
}

export interface CodeName {
  /** The function that the code belongs to, then those inlined into it, outermost first. Never empty. */
  readonly functions: readonly SourceFunction[];
  /** No symbol covers the code, so its one function is called `libfoo.so+0x1a2b`, after where it starts. */
  readonly unnamed: boolean;
}

/** Where the kernel's functions lie, in ascending order, as the low halves of addresses in the top 4 GiB. */
export interface KernelExtents {
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
}

export interface KernelName {
  readonly name: string;
  /** A module's name, `bpf` for a BPF program, or empty for the kernel itself. */
  readonly module: string;
  /** In the kernel's `__sched` section, whose frames the kernel leaves out of a sleeping task's stack. */
  readonly inScheduler: boolean;
}

export interface ReplacedCode {
  readonly processId: number;
  readonly addresses: readonly number[];
}
