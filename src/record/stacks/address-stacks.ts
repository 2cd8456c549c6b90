import { PathTree } from '../../base/path-tree';
import { RowStore } from '../../base/row-store';
import { TWO_TO_32 } from '../../base/words';
import type { RuntimeFrame } from '../../binary/symbols/runtime-protocol';
import type { SourceFunction } from '../../binary/symbols/symbolizer';
import type { Origin } from '../../loader/abi';
import type { Resource } from '../../loader/records';
import { NONE } from '../../profile/model';
import { type StackDefinition, StackDefinitions } from './stack-definitions';

/** A location's space is this, a file's id, or, below this, a process with JIT code. */
export const KERNEL_SPACE = 0;

/** In place of an address's high half: the low half is a row of `runtimeFrames`. */
const RUNTIME_FRAME = -1;

/** Everything that the kernel has defined, interned: code locations, paths of calls through them, and resources. */
export class AddressStacks {
  /** Keys: space, the high and low halves of the offset or address, and how often the code there has been replaced. */
  readonly locations = new RowStore(4, 0);
  /** Their labels are locations. */
  readonly paths = new PathTree();
  readonly jitProcesses: Origin[] = [];
  readonly stacks = new StackDefinitions();
  readonly resources = new Map<number, Resource>();
  /** By process, the one of its arguments that tells it from others of its name. */
  readonly arguments = new Map<number, string>();
  /** By location, what a runtime's reader has called it. */
  readonly runtimeNames = new Map<number, readonly SourceFunction[]>();
  /** Keys: the type, the high and low halves of the address, the check word and the position. */
  private readonly runtimeFrames = new RowStore(5, 0);
  private readonly jitSpaces = new Map<number, number>();
  /** Locations of JIT code that is no longer there. */
  private readonly replaced = new Set<number>();

  jitSpace(process: Origin): number {
    let space = this.jitSpaces.get(process.processId);
    if (space === undefined) {
      space = -this.jitProcesses.push(process);
      this.jitSpaces.set(process.processId, space);
    }
    return space;
  }

  hasJitSpace(processId: number): boolean {
    return this.jitSpaces.has(processId);
  }

  processOf(jitSpace: number): Origin {
    return this.jitProcesses[-jitSpace - 1];
  }

  /** The path on which `caller` calls the code at this location. */
  extend(caller: number, space: number, high: number, low: number): number {
    const { locations, paths } = this;
    locations.key[0] = space;
    locations.key[1] = high;
    locations.key[2] = low;
    locations.key[3] = 0;
    let location = locations.find();
    while (space < KERNEL_SPACE && this.replaced.has(location)) {
      locations.key[3]++;
      location = locations.find();
    }
    return paths.extend(caller, location);
  }

  extendWithRuntimeFrame(caller: number, space: number, { type, address, check, position }: RuntimeFrame): number {
    this.runtimeFrames.key.set([type, address / TWO_TO_32, address, check, position]);
    return this.extend(caller, space, RUNTIME_FRAME, this.runtimeFrames.find());
  }

  /** Undefined for a location of machine code. */
  runtimeFrameAt(location: number): RuntimeFrame | undefined {
    const [spaces, highs, rows] = this.locations.keys;
    if (spaces[location] >= KERNEL_SPACE || highs[location] !== RUNTIME_FRAME) return undefined;
    const [type, high, low, check, position] = this.runtimeFrames.keys.map((column) => column[rows[location]] >>> 0);
    return { type, address: high * TWO_TO_32 + low, check, position };
  }

  /** The location here that has the same space and address as one of another catalog, or `NONE`. */
  locationLike(other: AddressStacks, location: number): number {
    this.locations.key.set(other.locations.keys.map((column) => column[location]));
    return this.locations.lookUp();
  }

  spaceOf(location: number): number {
    return this.locations.keys[0][location];
  }

  /** The offset in a file, or the address of JIT code. */
  offsetOf(location: number): number {
    return this.locations.keys[1][location] * TWO_TO_32 + (this.locations.keys[2][location] >>> 0);
  }

  kernelAddressOf(location: number): bigint {
    return (BigInt(this.locations.keys[1][location] >>> 0) << 32n) | BigInt(this.locations.keys[2][location] >>> 0);
  }

  /** Leaf first. */
  locationsOf(path: number): number[] {
    const { parents: callers, labels: locations } = this.paths;
    const found: number[] = [];
    for (let at = path; at !== NONE; at = callers[at]) found.push(locations[at]);
    return found;
  }

  /** From now on, the addresses of these locations stand for new ones. Returns the ids of the stacks that had them. */
  replace(locations: readonly number[]): number[] {
    for (const location of locations) this.replaced.add(location);
    const gone = new Set(locations);
    const { parents: callers, labels: leaves } = this.paths;
    // A caller's path comes before those that extend it.
    const isOutdated = new Uint8Array(this.paths.length);
    for (let path = 0; path < isOutdated.length; path++) {
      isOutdated[path] = gone.has(leaves[path]) ? 1 : (isOutdated[callers[path]] ?? 0);
    }
    return this.stacks.ids((path) => isOutdated[path] === 1);
  }

  /** Takes over a stack from this catalog or another, with the locations that its addresses stand for now. */
  copyStack(id: number, stack: StackDefinition, from: AddressStacks): StackDefinition {
    const copyPath = (path: number): number =>
      from.locationsOf(path).reduceRight((caller, location) => {
        const [space, high, low] = from.locations.keys.map((column) => column[location]);
        if (space >= KERNEL_SPACE) return this.extend(caller, space, high, low);
        const [ownSpace, frame] = [this.jitSpace(from.processOf(space)), from.runtimeFrameAt(location)];
        const path = frame
          ? this.extendWithRuntimeFrame(caller, ownSpace, frame)
          : this.extend(caller, ownSpace, high, low);
        const functions = from === this ? undefined : from.runtimeNames.get(location);
        if (functions) this.runtimeNames.set(this.paths.labels[path], functions);
        return path;
      }, NONE);
    const copy = { ...stack, kernel: copyPath(stack.kernel), user: copyPath(stack.user) };
    this.stacks.set(id, copy);
    return copy;
  }
}
