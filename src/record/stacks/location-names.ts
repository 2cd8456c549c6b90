import { basename } from 'node:path';
import type { TargetProcess } from '../../binary/symbols/opener/protocol';
import type { SourceFunction, Symbolizer } from '../../binary/symbols/symbolizer';
import { FILE_HAS_TABLE, FILE_PENDING, type Origin } from '../../loader/abi';
import type { FunctionKind } from '../../profile/model';
import { type AddressStacks, KERNEL_SPACE } from './address-stacks';
import type { StackReader } from './stack-reader';

export interface LocationName {
  readonly kind: FunctionKind;
  /** The function that the code belongs to, then those inlined into it. Empty for a frame that is left out. */
  readonly functions: readonly SourceFunction[];
  readonly unnamed: boolean;
  readonly modulePath: string;
  readonly buildId: string;
  /** Of a kernel function in the scheduler's section. */
  readonly inScheduler?: boolean;
}

function onlyName(name: string): SourceFunction[] {
  return [{ name, fullName: '', sourceFile: '', line: 0 }];
}

const UNNAMED_JIT_CODE: LocationName = {
  kind: 'jit',
  functions: onlyName('[unnamed JIT code]'),
  unnamed: true,
  modulePath: '[jit]',
  buildId: '',
};

const UNREAD_RUNTIME_FRAME: LocationName = { ...UNNAMED_JIT_CODE, functions: onlyName('[unnamed function]') };

/** Asks the symbolizer for the names of a catalog's locations, in batches, and remembers them. */
export class LocationNames {
  /** Goes up when a location that may have been shown already gets a better name. */
  revision = 0;
  private readonly names: (LocationName | undefined)[] = [];
  /** Locations by space. JIT code stays here until its process's map has it. */
  private readonly waiting = new Map<number, number[]>();
  /** The locations of JIT code that has a name, by process and address. */
  private readonly namedJitCode = new Map<number, Map<number, number>>();
  private seenCount = 0;
  private running: Promise<void> = Promise.resolve();
  /** The last generation's, which spare the reader the same questions every minute. */
  private earlier: LocationNames | undefined;

  constructor(
    readonly catalog: AddressStacks,
    private readonly reader: StackReader,
    private readonly symbolizer: Symbolizer,
    private readonly describeProcess: (origin: Origin) => TargetProcess,
  ) {}

  inherit(earlier: LocationNames): void {
    earlier.earlier = undefined;
    this.earlier = earlier;
  }

  of(location: number): LocationName {
    return this.names[location] ?? this.madeUpName(location);
  }

  /** Names every location so far. With `lastChance`, says which downloads have not finished. */
  update(lastChance = false): Promise<void> {
    this.running = this.running.then(() => this.nameWaiting(lastChance, () => true));
    return this.running;
  }

  /** Names only the code whose names may be gone later. */
  updateJitCode(): Promise<void> {
    this.running = this.running.then(() => this.nameWaiting(false, (space) => space < KERNEL_SPACE));
    return this.running;
  }

  /** Asks again for a file's names at the next update. */
  renameFile(fileId: number): void {
    this.earlier = undefined;
    for (let location = 0; location < this.seenCount; location++) {
      if (this.catalog.spaceOf(location) === fileId) this.enqueue(location);
    }
  }

  private enqueue(location: number): void {
    const space = this.catalog.spaceOf(location);
    const locations = this.waiting.get(space);
    if (locations) locations.push(location);
    else this.waiting.set(space, [location]);
  }

  private async nameWaiting(lastChance: boolean, isWanted: (space: number) => boolean): Promise<void> {
    await this.noteReplacedJitCode();
    for (; this.seenCount < this.catalog.locations.length; this.seenCount++) {
      const inherited = this.earlier?.nameInFile(this.catalog, this.seenCount);
      if (inherited) this.set(this.seenCount, inherited);
      else this.enqueue(this.seenCount);
    }
    const ready = [...this.waiting].filter(
      ([space]) => isWanted(space) && this.reader.files.get(space)?.status !== FILE_PENDING,
    );
    for (const [space] of ready) this.waiting.delete(space);
    await Promise.all(
      ready.map(([space, locations]) => {
        if (space === KERNEL_SPACE) return this.nameKernelCode(locations);
        return space > KERNEL_SPACE ? this.nameFileCode(space, locations) : this.nameJitCode(space, locations);
      }),
    );
    if (lastChance) await this.symbolizer.reportUnfinishedDownloads();
  }

  /** Every update begins with this. From then on, time at an address that holds new code is the new code's. */
  async noteReplacedJitCode(closeAccounts = (): void => {}): Promise<void> {
    const inPerfMaps = this.namedJitCode.size === 0 ? [] : await this.symbolizer.replacedJitCode();
    const locations = inPerfMaps.flatMap(({ processId, addresses }) =>
      addresses.flatMap((address) => this.namedJitCode.get(processId)?.get(address) ?? []),
    );
    if (this.catalog !== this.reader.catalog) return;
    locations.push(...this.reader.runtimes.takeReplaced(this.catalog));
    if (locations.length === 0) return;
    closeAccounts();
    this.reader.replaceJitCode(locations);
  }

  /** For a location of another catalog. Undefined unless the reader has had its last word on that code. */
  private nameInFile(other: AddressStacks, location: number): LocationName | undefined {
    const space = other.spaceOf(location);
    if (space <= KERNEL_SPACE || this.waiting.has(space)) return undefined;
    const name = this.names[this.catalog.locationLike(other, location)];
    return name?.unnamed ? undefined : name;
  }

  private set(location: number, name: LocationName): void {
    if (this.names[location]) this.revision++;
    this.names[location] = name;
  }

  private async nameKernelCode(locations: readonly number[]): Promise<void> {
    // All but a leaf are return addresses, and one after a call that never returns is in the next function.
    const addresses = BigUint64Array.from(locations, (location) => this.catalog.kernelAddressOf(location) - 1n);
    for (const [index, found] of (await this.symbolizer.nameKernelCode(addresses)).entries()) {
      if (!found) continue;
      const { name, module, inScheduler } = found;
      const modulePath = `[${module || 'kernel.kallsyms'}]`;
      const functions = onlyName(name);
      this.set(locations[index], { kind: 'kernel', functions, unnamed: false, modulePath, buildId: '', inScheduler });
    }
  }

  private async nameFileCode(fileId: number, locations: readonly number[]): Promise<void> {
    const file = this.reader.files.get(fileId);
    if (file?.status !== FILE_HAS_TABLE) return;
    const offsets = locations.map((location) => this.catalog.offsetOf(location));
    for (const [index, found] of (await this.symbolizer.nameCode(fileId, offsets)).entries()) {
      this.set(locations[index], { ...found, kind: 'native', modulePath: file.path, buildId: file.buildId });
    }
  }

  private async nameJitCode(space: number, all: readonly number[]): Promise<void> {
    const { catalog } = this;
    const process = this.describeProcess(catalog.processOf(space));
    await this.reader.runtimes.answer(catalog, process.id);
    const locations = all.filter((location) => {
      const functions = catalog.runtimeNames.get(location);
      if (functions) this.set(location, { ...UNNAMED_JIT_CODE, functions, unnamed: false });
      return !functions && !catalog.runtimeFrameAt(location);
    });
    if (locations.length === 0) return;
    const addresses = locations.map((location) => this.catalog.offsetOf(location));
    const named = this.namedJitCode.get(process.id) ?? new Map<number, number>();
    for (const [index, found] of (await this.symbolizer.nameJitCode(process, addresses)).entries()) {
      if (found) this.namedJitCode.set(process.id, named.set(addresses[index], locations[index]));
      if (found) this.set(locations[index], { ...UNNAMED_JIT_CODE, functions: [found], unnamed: false });
      else if (!process.exited) this.enqueue(locations[index]);
    }
    if (process.exited) this.symbolizer.forgetProcess(process.id);
  }

  /** It is remembered, so that a real name that comes later counts as a revision. */
  private madeUpName(location: number): LocationName {
    const space = this.catalog.spaceOf(location);
    let name = this.catalog.runtimeFrameAt(location) ? UNREAD_RUNTIME_FRAME : UNNAMED_JIT_CODE;
    if (space === KERNEL_SPACE) {
      name = { ...name, kind: 'kernel', functions: onlyName('[kernel]'), modulePath: '[kernel.kallsyms]' };
    } else if (space > KERNEL_SPACE) {
      const modulePath = this.reader.files.get(space)?.path ?? '[unknown]';
      const functions = onlyName(`${basename(modulePath)}+0x${this.catalog.offsetOf(location).toString(16)}`);
      name = { ...name, kind: 'native', functions, modulePath };
    }
    this.names[location] = name;
    return name;
  }
}
