import type { Notice } from '../../base/notices';
import type { UnwindTable } from '../unwind/table-format';
import type { TargetProcess } from './opener/protocol';
import type { ProbeSites } from './probes/probe-sites';
import type { FileRuntime, RuntimeAnswers, RuntimeQuestions, RuntimeTarget } from './runtime-protocol';
import type { CodeName, FileOutline, KernelExtents, KernelName, ReplacedCode, SourceFunction } from './symbolizer';

/** Every request carries all that is known of its file, so a restarted child has nothing to catch up on. */
export interface FileReference {
  readonly id: number;
  readonly path: string;
  /** False after the file's debug information has brought the child down. */
  readonly readDebugFiles: boolean;
}

export interface AddedFile {
  readonly buildId: string;
  /** Undefined when the file's unwind table is not worth caching. */
  readonly tableKey?: string;
  readonly runtime?: FileRuntime;
}

/** What the child does. The client sends one request at a time, so it knows which one a crash belongs to. */
export interface SymbolService {
  addFile(file: FileReference): Promise<AddedFile | undefined>;
  compileTable(file: FileReference): Promise<UnwindTable | undefined>;
  /** May answer for the first offsets only, to let more urgent requests in. */
  nameCode(file: FileReference, fileOffsets: readonly number[]): Promise<CodeName[]>;
  outlineFile(file: FileReference): Promise<FileOutline | undefined>;
  findSites(file: FileReference, question: keyof ProbeSites, args: readonly unknown[]): Promise<unknown>;
  nameData(file: FileReference, mappingFileOffset: number, distance: number): Promise<string | undefined>;
  nameKernelCode(addresses: BigUint64Array): Promise<(KernelName | undefined)[]>;
  kernelExtents(): Promise<KernelExtents>;
  nameJitCode(process: TargetProcess, addresses: readonly number[]): Promise<(SourceFunction | undefined)[]>;
  replacedJitCode(): Promise<ReplacedCode[]>;
  unfinishedDownloads(): Promise<string[]>;
  askRuntime(
    file: FileReference,
    target: RuntimeTarget,
    questions: RuntimeQuestions,
  ): Promise<RuntimeAnswers | undefined>;
  forgetRuntime(processId: number): Promise<void>;
  forgetFile(fileId: number): Promise<void>;
  forgetProcess(processId: number): Promise<void>;
}

export type Method = keyof SymbolService;
export type Answer<Name extends Method> = Awaited<ReturnType<SymbolService[Name]>>;

export interface Request<Name extends Method = Method> {
  readonly method: Name;
  readonly args: Parameters<SymbolService[Name]>;
}

/** The child's only command-line argument, as JSON. */
export interface ServiceSettings {
  readonly sourceLines: boolean;
  readonly downloadsDebugFiles: boolean;
}

/** A file that the child asks for. It can refer only to files and processes that the parent has named. */
export type Wanted =
  | { readonly kind: 'mapped'; readonly fileId: number }
  | { readonly kind: 'debug'; readonly fileId: number; readonly buildId: string; readonly paths: readonly string[] }
  | { readonly kind: 'download'; readonly buildId: string }
  | { readonly kind: 'perf map'; readonly processId: number; readonly openIdentity?: string }
  | { readonly kind: 'memory'; readonly processId: number }
  | { readonly kind: 'kernel symbols' };

/** What the child can tell its parent, or ask of it. */
export interface ServiceEvents {
  notice(notice: Notice): void;
  betterNames(fileId: number): void;
  /** Resolves to the ticket under which the descriptors have been sent. */
  open(wanted: Wanted): Promise<number>;
}
