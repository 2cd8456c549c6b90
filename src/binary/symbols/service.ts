import { residentBytes } from '../../system/host/resident-memory';
import { unlessDamaged } from '../elf/byte-source';
import { compileUnwindTable } from '../unwind/compile-table';
import type { UnwindTable } from '../unwind/table-format';
import { tableKey } from '../unwind/table-key';
import type { JitNames } from './jit/jit-names';
import { KernelNames } from './kernel-names';
import type { TargetProcess } from './opener/protocol';
import type { ProbeSites } from './probes/probe-sites';
import type { AddedFile, FileReference, SymbolService } from './protocol';
import type { RuntimeAnswers, RuntimeQuestions, RuntimeTarget } from './runtime-protocol';
import { type ServiceContext, ServiceFile } from './service-file';
import type { CodeName, FileOutline, KernelExtents, KernelName, ReplacedCode, SourceFunction } from './symbolizer';
import { TargetMemories } from './target-memories';
import { buildIdOf, functionTableOf } from './toolchain';
import { unnamedCode } from './unnamed-code';

/** After this long an answer goes out as it is, so that an unwind table need not wait for more. */
const TIME_SLICE_MS = 40;
const COMFORTABLE_MEMORY_BYTES = 96 * 1024 * 1024;
const IDLE_NAMES_MS = 30_000;
const SYMBOL_SECTIONS = ['.symtab', '.gnu_debugdata'];

/** The work of the child process. Its methods are called one at a time. */
export class Service implements SymbolService {
  private readonly files = new Map<number, ServiceFile>();
  private readonly processes = new Map<number, JitNames>();
  private readonly kernel: KernelNames;
  private readonly memories: TargetMemories;

  constructor(private readonly context: ServiceContext) {
    this.memories = new TargetMemories(context.files);
    this.kernel = new KernelNames(context.onNotice, () => context.files.openOne({ kind: 'kernel symbols' }));
  }

  async addFile(reference: FileReference): Promise<AddedFile | undefined> {
    await this.forgetFile(reference.id);
    const opened = await this.open(reference);
    if (!opened) return undefined;
    const { elf } = opened.file;
    const runtime = await this.context.runtimes.recognize(reference.id, elf, reference.path);
    const buildId = buildIdOf(elf, this.context.toolchains);
    return { buildId, tableKey: tableKey(elf, opened.debugFrames, buildId), runtime };
  }

  async compileTable(reference: FileReference): Promise<UnwindTable | undefined> {
    const opened = await this.open(reference);
    return opened && compileUnwindTable(opened.file.elf, opened.debugFrames, this.context.toolchains);
  }

  async askRuntime(
    reference: FileReference,
    target: RuntimeTarget,
    questions: RuntimeQuestions,
  ): Promise<RuntimeAnswers | undefined> {
    const { runtimes } = this.context;
    const opened = await this.open(reference);
    if (opened) await runtimes.recognize(reference.id, opened.file.elf, reference.path);
    return runtimes.answer(target, questions, await this.memories.sourceFor(target));
  }

  async forgetRuntime(processId: number): Promise<void> {
    this.context.runtimes.forgetProcess(processId);
    this.memories.forget(processId);
  }

  async nameCode(reference: FileReference, fileOffsets: readonly number[]): Promise<CodeName[]> {
    const names = await (await this.open(reference))?.names();
    this.dropIdleNames();
    const deadline = performance.now() + TIME_SLICE_MS;
    const answers: CodeName[] = [];
    for (const offset of fileOffsets) {
      answers.push((await names?.code(offset)) ?? unnamedCode(reference.path, offset));
      if (performance.now() > deadline) break;
    }
    return answers;
  }

  async outlineFile(reference: FileReference): Promise<FileOutline | undefined> {
    const opened = await this.open(reference);
    const hasOwn = SYMBOL_SECTIONS.some((name) => unlessDamaged(() => opened?.file.elf.section(name)));
    const hasTable = opened && functionTableOf(opened.file.elf, this.context.toolchains) !== undefined;
    return opened && { hasSymbols: hasOwn || hasTable || opened.debugFile !== undefined };
  }

  async findSites(reference: FileReference, question: keyof ProbeSites, args: readonly unknown[]): Promise<unknown> {
    const opened = await this.open(reference);
    const sites = opened?.file.elf.is32Bit ? undefined : await opened?.sites();
    return sites && unlessDamaged(() => Reflect.apply(sites[question], sites, args));
  }

  async nameData(reference: FileReference, mappingFileOffset: number, distance: number): Promise<string | undefined> {
    const names = await (await this.open(reference))?.names();
    return names?.data(mappingFileOffset, distance);
  }

  nameKernelCode(addresses: BigUint64Array): Promise<(KernelName | undefined)[]> {
    return this.kernel.name(addresses);
  }

  kernelExtents(): Promise<KernelExtents> {
    return this.kernel.extents();
  }

  async nameJitCode(process: TargetProcess, addresses: readonly number[]): Promise<(SourceFunction | undefined)[]> {
    const { JitNames } = await import('./jit/jit-names');
    const names = this.processes.get(process.id) ?? new JitNames(this.context);
    this.processes.set(process.id, names);
    return names.name(process, addresses);
  }

  async replacedJitCode(): Promise<ReplacedCode[]> {
    const found = [...this.processes].map(([processId, names]) => ({ processId, addresses: names.takeReplaced() }));
    return found.filter(({ addresses }) => addresses.length > 0);
  }

  async unfinishedDownloads(): Promise<string[]> {
    return [...this.files.values()].filter((file) => file.isDownloading).map((file) => file.reference.path);
  }

  async forgetFile(fileId: number): Promise<void> {
    this.files.get(fileId)?.close();
    this.files.delete(fileId);
    this.context.runtimes.forgetFile(fileId);
  }

  async forgetProcess(processId: number): Promise<void> {
    this.processes.get(processId)?.close();
    this.processes.delete(processId);
  }

  private async open(reference: FileReference): Promise<ServiceFile | undefined> {
    const known = this.files.get(reference.id);
    if (known?.reference.readDebugFiles === reference.readDebugFiles) return known;
    await this.forgetFile(reference.id);
    const opened = await ServiceFile.open(reference, this.context);
    if (opened) this.files.set(reference.id, opened);
    return opened;
  }

  private dropIdleNames(): void {
    if (residentBytes() < COMFORTABLE_MEMORY_BYTES) return;
    const cutoffMs = performance.now() - IDLE_NAMES_MS;
    for (const file of this.files.values()) if (file.lastUsedMs < cutoffMs) file.dropNames();
  }
}
