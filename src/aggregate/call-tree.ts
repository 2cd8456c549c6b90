import { type FunctionKind, NONE, type Profile, type Thread } from '../profile/model';
import { functionLabel } from '../profile/stacks';
import { entryOf } from './memo';
import { metricOf } from './metrics';
import { childLists, leafFunctions } from './stack-table';

/**
 * A function at one place in a call tree. Children are worked out when first read, so a view pays only for what it
 * shows, however many stacks there are.
 */
export interface CallNode {
  /** A function's label, a thread's or process's name, or `all`. Unique among siblings. */
  readonly name: string;
  readonly kind: FunctionKind | 'root' | 'thread' | 'process';
  /** `NONE` unless this is a function. */
  readonly func: number;
  /** The part of `total` that no child has. */
  readonly self: number;
  readonly total: number;
  /** The parts of `total` that were running, runnable and blocked. In imports they may add up to less. */
  readonly states: readonly number[];
  /** In a tree of differences, the total before. */
  readonly before?: number;
  readonly parent: CallNode | undefined;
  /** Largest first. */
  readonly children: readonly CallNode[];
}

export interface CallTreeOptions {
  /** Leaves first, each above its callers. */
  readonly inverted?: boolean;
  /** A function that calls itself directly appears once. */
  readonly foldRecursion?: boolean;
  /** `false` gives the kernel's time to the function that entered it. */
  readonly kernel?: boolean;
  /** Adds a first level: each thread, each thread name (as in folded output), or each process. */
  readonly split?: 'thread' | 'name' | 'process';
}

/** Values go in fours: those of an unknown state, then those of the three states. */
const SLOTS = 4;

type Identity = Pick<CallNode, 'name' | 'kind' | 'func'>;

class LazyNode implements CallNode {
  readonly name: string;
  readonly kind: CallNode['kind'];
  readonly func: number;
  readonly total: number;
  readonly states: readonly number[];
  private grown: readonly CallNode[] | undefined;

  constructor(
    identity: Identity,
    readonly parent: CallNode | undefined,
    slots: readonly number[],
    readonly self: number,
    private readonly grow: (node: CallNode) => CallNode[],
  ) {
    this.name = identity.name;
    this.kind = identity.kind;
    this.func = identity.func;
    this.total = slots[0] + slots[1] + slots[2] + slots[3];
    this.states = slots.slice(1);
  }

  get children(): readonly CallNode[] {
    this.grown ??= this.grow(this).sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
    return this.grown;
  }
}

interface Branch {
  readonly slots: number[];
  self: number;
  readonly members: number[];
}

function newBranch(): Branch {
  return { slots: [0, 0, 0, 0], self: 0, members: [] };
}

/** For each stack, the innermost of its frames that the tree shows. */
function shownFrames(profile: Profile, options: CallTreeOptions): Int32Array {
  const leaves = leafFunctions(profile);
  const { parent, length } = profile.stacks;
  const hides = Uint8Array.from(profile.functions, (func) =>
    Number(options.kernel === false && func.kind === 'kernel'),
  );
  const shown = new Int32Array(length);
  for (let stack = 0; stack < length; stack++) {
    const outer = parent[stack] === NONE ? NONE : shown[parent[stack]];
    const hidden =
      outer !== NONE && (hides[leaves[stack]] === 1 || (options.foldRecursion && leaves[outer] === leaves[stack]));
    shown[stack] = hidden ? outer : stack;
  }
  return shown;
}

class TreeGrower {
  private readonly values: Float64Array;
  private readonly leaves: Int32Array;
  private readonly shown: Int32Array;
  /** Scratch space for `topDown`, all `NONE` between calls. */
  private localOfStack: Int32Array | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly options: CallTreeOptions,
  ) {
    this.values = metricOf(profile).values;
    this.leaves = leafFunctions(profile);
    this.shown = shownFrames(profile, options);
  }

  root(): CallNode {
    const rows: number[] = [];
    for (let row = 0; row < this.values.length; row++) if (this.values[row] !== 0) rows.push(row);
    return this.nodeOfRows({ name: 'all', kind: 'root', func: NONE }, undefined, rows);
  }

  private nodeOfRows(identity: Identity, parent: CallNode | undefined, rows: number[]): CallNode {
    const { state, stack } = this.profile.samples;
    const split = parent ? undefined : this.options.split;
    const slots = [0, 0, 0, 0];
    let self = 0;
    for (const row of rows) {
      slots[state[row] + 1] += this.values[row];
      if (stack[row] === NONE && !split) self += this.values[row];
    }
    return new LazyNode(identity, parent, slots, self, (node) => {
      if (split) return this.splitRows(node, rows, split);
      const framed = rows.filter((row) => stack[row] !== NONE);
      if (!this.options.inverted) return this.topDown(node, framed);
      return this.bottomUp(
        node,
        framed.flatMap((row) => [row, this.shown[stack[row]]]),
      );
    });
  }

  private splitRows(parent: CallNode, rows: number[], split: 'thread' | 'name' | 'process'): CallNode[] {
    const names = this.profile.threads.map((thread) => splitName(thread, split));
    const groups = new Map<string, number[]>();
    for (const row of rows) entryOf(groups, names[this.profile.samples.thread[row]], () => []).push(row);
    const kind = split === 'process' ? 'process' : 'thread';
    return [...groups].map(([name, members]) => this.nodeOfRows({ name, kind, func: NONE }, parent, members));
  }

  private callerOf(stack: number): number {
    const parent = this.profile.stacks.parent[stack];
    return parent === NONE ? NONE : this.shown[parent];
  }

  private nodes(
    parent: CallNode,
    branches: Map<number, Branch>,
    grow: (node: CallNode, members: number[]) => CallNode[],
  ): CallNode[] {
    return [...branches].map(([func, { slots, self, members }]) => {
      const details = this.profile.functions[func];
      const identity = { name: functionLabel(details), kind: details.kind, func };
      return new LazyNode(identity, parent, slots, self, (node) => grow(node, members));
    });
  }

  /** `cursors` holds pairs: a sample row, and how far up its stack the walk has come. */
  private bottomUp(parent: CallNode, cursors: number[]): CallNode[] {
    const branches = new Map<number, Branch>();
    for (let at = 0; at < cursors.length; at += 2) {
      const row = cursors[at];
      const branch = entryOf(branches, this.leaves[cursors[at + 1]], newBranch);
      const caller = this.callerOf(cursors[at + 1]);
      branch.slots[this.profile.samples.state[row] + 1] += this.values[row];
      if (caller === NONE) branch.self += this.values[row];
      else branch.members.push(row, caller);
    }
    return this.nodes(parent, branches, (node, members) => this.bottomUp(node, members));
  }

  /** Numbers only the stacks that these rows reach, so that one thread of thousands costs only its own. */
  private reachedStacks(rows: number[]): { stacks: Int32Array; localOf: Int32Array } {
    this.localOfStack ??= new Int32Array(this.shown.length).fill(NONE);
    const localOf = this.localOfStack;
    const reached: number[] = [];
    for (const row of rows) {
      const first = reached.length;
      let at = this.shown[this.profile.samples.stack[row]];
      for (; at !== NONE && localOf[at] === NONE; at = this.callerOf(at)) reached.push(at);
      // Numbered from the far end, callers come before their callees.
      for (let index = first; index < reached.length; index++) {
        localOf[reached[index]] = first + reached.length - 1 - index;
      }
    }
    const stacks = new Int32Array(reached.length);
    for (let index = 0; index < reached.length; index++) stacks[localOf[reached[index]]] = reached[index];
    return { stacks, localOf };
  }

  private topDown(top: CallNode, rows: number[]): CallNode[] {
    const { stacks, localOf } = this.reachedStacks(rows);
    const { samples } = this.profile;
    const parents = new Int32Array(stacks.length);
    const selves = new Float64Array(stacks.length);
    const slots = new Float64Array(stacks.length * SLOTS);
    for (const row of rows) {
      const local = localOf[this.shown[samples.stack[row]]];
      selves[local] += this.values[row];
      slots[local * SLOTS + samples.state[row] + 1] += this.values[row];
    }
    for (let local = stacks.length - 1; local >= 0; local--) {
      const caller = this.callerOf(stacks[local]);
      parents[local] = caller === NONE ? NONE : localOf[caller];
      localOf[stacks[local]] = NONE;
      if (caller === NONE) continue;
      for (let slot = 0; slot < SLOTS; slot++) slots[parents[local] * SLOTS + slot] += slots[local * SLOTS + slot];
    }

    const { firstRoot, firstChild, nextSibling } = childLists(parents);
    const grow = (parent: CallNode, firstSiblings: number[]): CallNode[] => {
      const branches = new Map<number, Branch>();
      for (const first of firstSiblings) {
        for (let local = first; local !== NONE; local = nextSibling[local]) {
          const branch = entryOf(branches, this.leaves[stacks[local]], newBranch);
          for (let slot = 0; slot < SLOTS; slot++) branch.slots[slot] += slots[local * SLOTS + slot];
          branch.self += selves[local];
          branch.members.push(firstChild[local]);
        }
      }
      return this.nodes(parent, branches, grow);
    };
    return grow(top, [firstRoot]);
  }
}

function splitName(thread: Thread, split: 'thread' | 'name' | 'process'): string {
  const [name, id] = split === 'process' ? [thread.processName, thread.pid] : [thread.name, thread.tid];
  return `${name || '[unnamed]'}${split !== 'name' && id ? ` (${id})` : ''}`;
}

/** The tree of the profile's default metric, by function. */
export function callTree(profile: Profile, options: CallTreeOptions = {}): CallNode {
  return new TreeGrower(profile, options).root();
}

/** The names from below the root down to a node: what finds it again in a later tree. */
export function pathOfNode(node: CallNode): string[] {
  const path: string[] = [];
  for (let at = node; at.parent; at = at.parent) path.push(at.name);
  return path.reverse();
}

/** The node at a path, or the deepest of its callers that the tree has. */
export function nodeAtPath(root: CallNode, path: readonly string[]): CallNode {
  let node = root;
  for (const name of path) {
    const child = node.children.find((each) => each.name === name);
    if (!child) break;
    node = child;
  }
  return node;
}
