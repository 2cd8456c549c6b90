import type { Arguments, Result } from '../../base/rpc';
import { fileIdentity } from '../../system/host/descriptors';
import { Opener } from './opener/client';
import type { Supply, TargetProcess } from './opener/protocol';
import type { ProbeSites } from './probes/probe-sites';
import type { Answer, FileReference, Method, Request, ServiceEvents, Wanted } from './protocol';
import { type Failure, type Outcome, RequestQueue } from './request-queue';
import type { RuntimeAnswers, RuntimeQuestions, RuntimeTarget } from './runtime-protocol';
import type {
  CodeName,
  FileOutline,
  KernelExtents,
  KernelName,
  LoadedFile,
  MappedFile,
  ReplacedCode,
  SourceFunction,
  Symbolizer,
  SymbolizerOptions,
} from './symbolizer';
import { unnamedCode } from './unnamed-code';

interface KnownFile extends MappedFile {
  readonly identity?: string;
  reference: FileReference;
  /** False once even its symbol table has brought the child down. */
  readNames: boolean;
}

const OFFSETS_PER_REQUEST = 2048;
const MAX_ATTEMPTS = 3;
const MAX_MAP_FAILURES = 2;

/** Starts the child process at once, so that it is ready by the time the first file is. */
export function startSymbolizer(options: SymbolizerOptions): Symbolizer {
  return new SymbolizerClient(options);
}

class SymbolizerClient implements Symbolizer {
  readonly opener: Opener;
  private readonly files = new Map<number, KnownFile>();
  private readonly processes = new Map<number, TargetProcess>();
  private readonly runtimeTargets = new Map<number, RuntimeTarget>();
  /** By process. A map that has failed too often is left alone, as each try may cost a restart. */
  private readonly mapFailures = new Map<number, number>();
  private readonly runtimeFailures = new Map<number, number>();
  private readonly queue: RequestQueue;
  private lastTicket = 0;

  constructor(private readonly options: SymbolizerOptions) {
    this.opener = new Opener(options.onNotice);
    const settings = {
      sourceLines: options.sourceLines ?? true,
      downloadsDebugFiles: Boolean(process.env.DEBUGINFOD_URLS?.trim()),
    };
    const events: ServiceEvents = {
      notice: options.onNotice,
      betterNames: (fileId) => options.onBetterNames?.(fileId),
      open: async (wanted) => {
        const [ticket, supply] = [++this.lastTicket, this.grant(wanted)];
        if (supply) await this.opener.ask('supply', ticket, supply);
        return ticket;
      },
    };
    this.queue = new RequestQueue(settings, events, this.opener.channel.receivingFd, options.patienceMs);
  }

  outlineFile(file: MappedFile): Promise<FileOutline | undefined> {
    return this.askUrgently({ method: 'outlineFile', args: [this.register(file)] }, file.path);
  }

  async findSites<Question extends keyof ProbeSites>(
    fileId: number,
    question: Question,
    ...args: Arguments<ProbeSites[Question]>
  ): Promise<Result<ProbeSites[Question]> | undefined> {
    const file = this.files.get(fileId);
    // A process may be standing still until it has its probes.
    const answer = file && this.askUrgently({ method: 'findSites', args: [file.reference, question, args] }, file.path);
    return (await answer) as Result<ProbeSites[Question]> | undefined;
  }

  async addFile(file: MappedFile): Promise<LoadedFile | undefined> {
    const reference = this.register(file);
    const subject = `the unwind table of ${file.path}`;
    const added = await this.askUrgently({ method: 'addFile', args: [reference] }, subject);
    if (!added) return undefined;
    const { tableKey } = added;
    const cached = tableKey === undefined ? undefined : await this.opener.ask('readTable', tableKey);
    const table = cached ?? (await this.askUrgently({ method: 'compileTable', args: [reference] }, subject));
    if (table && !cached && tableKey !== undefined) await this.opener.ask('writeTable', tableKey, table);
    return table && { ...added, table };
  }

  async nameCode(fileId: number, fileOffsets: readonly number[]): Promise<CodeName[]> {
    const file = this.files.get(fileId);
    const names: CodeName[] = [];
    while (file && names.length < fileOffsets.length) {
      const offsets = fileOffsets.slice(names.length, names.length + OFFSETS_PER_REQUEST);
      const answer = await this.askAboutFile(file, (reference) => ({ method: 'nameCode', args: [reference, offsets] }));
      if (!answer) break;
      names.push(...answer);
    }
    return fileOffsets.map((offset, index) => names[index] ?? unnamedCode(file?.reference.path ?? 'unknown', offset));
  }

  async nameData(fileId: number, mappingFileOffset: number, distance: number): Promise<string | undefined> {
    const file = this.files.get(fileId);
    if (!file) return undefined;
    return this.askAboutFile(file, (reference) => ({
      method: 'nameData',
      args: [reference, mappingFileOffset, distance],
    }));
  }

  async nameKernelCode(addresses: BigUint64Array): Promise<(KernelName | undefined)[]> {
    if (addresses.length === 0) return [];
    const names = await this.askUrgently({ method: 'nameKernelCode', args: [addresses.slice()] }, '/proc/kallsyms');
    return names ?? Array.from(addresses, () => undefined);
  }

  kernelExtents(): Promise<KernelExtents | undefined> {
    return this.askUrgently({ method: 'kernelExtents', args: [] }, '/proc/kallsyms');
  }

  async nameJitCode(process: TargetProcess, addresses: readonly number[]): Promise<(SourceFunction | undefined)[]> {
    const { id, pid } = process;
    this.processes.set(id, process);
    const failures = this.mapFailures.get(id) ?? 0;
    if (failures >= MAX_MAP_FAILURES) return addresses.map(() => undefined);
    const names = await this.askUrgently(
      {
        method: 'nameJitCode',
        args: [process, [...addresses]],
      },
      `the perf map of process ${pid}`,
    );
    if (!names) this.mapFailures.set(id, failures + 1);
    return names ?? addresses.map(() => undefined);
  }

  async replacedJitCode(): Promise<ReplacedCode[]> {
    return (await this.askUrgently({ method: 'replacedJitCode', args: [] }, 'perf maps')) ?? [];
  }

  async reportUnfinishedDownloads(): Promise<void> {
    const paths = await this.askUrgently({ method: 'unfinishedDownloads', args: [] }, 'the state of downloads');
    if (!paths?.length) return;
    const others = paths.length > 1 ? ` and ${paths.length - 1} more` : '';
    this.options.onNotice({
      message: `The download from debuginfod for ${paths[0]}${others} was not finished when the recording ended, so it was dropped.`,
      fix: 'Record for longer, or fetch it first: debuginfod-find debuginfo FILE.',
    });
  }

  async askRuntime(target: RuntimeTarget, questions: RuntimeQuestions): Promise<RuntimeAnswers | undefined> {
    const file = this.files.get(target.fileId);
    if (!file) return undefined;
    this.runtimeTargets.set(target.id, target);
    // Without its memory, a process that has brought the child down can still be named from the kernel's copies.
    const failures = this.runtimeFailures.get(target.id) ?? 0;
    if (failures >= MAX_MAP_FAILURES) return undefined;
    const answers = await this.askUrgently(
      { method: 'askRuntime', args: [file.reference, { ...target, exited: target.exited || failures > 0 }, questions] },
      `the memory of process ${target.pid}`,
    );
    if (answers) return answers;
    this.runtimeFailures.set(target.id, failures + 1);
    return this.askRuntime(target, questions);
  }

  forgetRuntime(processId: number): void {
    this.runtimeFailures.delete(processId);
    this.runtimeTargets.delete(processId);
    void this.queue.send({ method: 'forgetRuntime', args: [processId] }, true);
  }

  forgetFile(fileId: number): void {
    if (this.files.delete(fileId)) void this.queue.send({ method: 'forgetFile', args: [fileId] }, false);
  }

  forgetProcess(processId: number): void {
    this.mapFailures.delete(processId);
    this.processes.delete(processId);
    void this.queue.send({ method: 'forgetProcess', args: [processId] }, false);
  }

  usage(): ReturnType<Symbolizer['usage']> {
    const [reader, opener] = [this.queue.usage(), this.opener.usage()];
    return {
      cpuNs: reader.cpuNs + opener.cpuNs,
      memoryBytes: reader.memoryBytes + opener.memoryBytes,
      pid: reader.pid,
    };
  }

  helperPids(): number[] {
    return [this.queue, this.opener].flatMap((each) => each.usage().pid ?? []);
  }

  async close(): Promise<void> {
    await Promise.all([this.queue.close(), this.opener.close()]);
  }

  private register(file: MappedFile): FileReference {
    const { id, path, fd } = file;
    const reference = { id, path, readDebugFiles: true };
    this.files.set(id, {
      ...file,
      identity: fd === undefined ? undefined : fileIdentity(fd),
      reference,
      readNames: true,
    });
    return reference;
  }

  /** The child may have been taken over by a file that it read, so nothing that it says is taken for a descriptor or a pid. */
  private grant(wanted: Wanted): Supply | undefined {
    const file = 'fileId' in wanted ? this.files.get(wanted.fileId) : undefined;
    const target = 'processId' in wanted ? this.processes.get(wanted.processId) : undefined;
    const runtime = 'processId' in wanted ? this.runtimeTargets.get(wanted.processId) : undefined;
    switch (wanted.kind) {
      case 'mapped':
        return file?.fd === undefined ? undefined : { kind: 'mapped', fd: file.fd, identity: file.identity };
      case 'debug':
        return file && { ...wanted, rootFd: file.rootFd };
      case 'perf map':
        return target && { ...wanted, process: target };
      case 'memory':
        return runtime && { kind: 'memory', pid: runtime.pid, tid: runtime.tid };
      default:
        return wanted;
    }
  }

  private async askUrgently<Name extends Method>(
    request: Request<Name>,
    subject: string,
  ): Promise<Answer<Name> | undefined> {
    const outcome = await this.ask(request, true);
    if (outcome && 'value' in outcome) return outcome.value as Answer<Name>;
    if (outcome) this.options.onNotice({ message: `Cannot read ${subject} (${describe(outcome.failure)}).` });
    return undefined;
  }

  /** After each failure the file is read with less, until there is nothing left to read. */
  private async askAboutFile<Name extends Method>(
    file: KnownFile,
    requestFor: (reference: FileReference) => Request<Name>,
  ): Promise<Answer<Name> | undefined> {
    while (file.readNames) {
      const { reference } = file;
      const outcome = await this.ask(requestFor(reference), false);
      if (!outcome || 'value' in outcome) return outcome?.value as Answer<Name> | undefined;
      file.reference = { ...reference, readDebugFiles: false };
      file.readNames &&= reference.readDebugFiles;
      const [part, loss] = reference.readDebugFiles ? ['debug information', 'source lines'] : ['symbols', 'names'];
      this.options.onNotice({
        message: `Cannot read the ${part} of ${reference.path} (${describe(outcome.failure)}), so it has no ${loss}.`,
      });
    }
    return undefined;
  }

  /** Asks again when the failure may have had nothing to do with the request. */
  private async ask(request: Request, urgent: boolean): Promise<Outcome | undefined> {
    for (let attempt = 1; ; attempt++) {
      const outcome = await this.queue.send(request, urgent);
      if (!outcome || 'value' in outcome) return outcome;
      const { kind } = outcome.failure;
      if (kind !== 'unstarted' && (kind !== 'killed' || attempt >= MAX_ATTEMPTS)) return outcome;
    }
  }
}

function describe({ kind, detail }: Failure): string {
  return kind === 'error' ? detail : `the reader ${kind === 'killed' ? 'was killed' : kind}: ${detail}`;
}
