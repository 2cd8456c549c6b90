import { NONE, type Profile } from '../profile/model';
import { RowStore } from '../profile/row-store';

/** A profile's stacks with frames replaced by names, so that stacks which read alike are one node. */
export class NamedStacks {
  readonly names: string[] = [];
  private readonly nameIndexes = new Map<string, number>();
  private readonly nodes = new RowStore(2, 0);
  private readonly nodeOfStack: Int32Array;

  constructor(profile: Profile, nameOf: (func: number) => string) {
    const { stacks, frames } = profile;
    const nameOfFunction = profile.functions.map((_, func) => this.intern(nameOf(func)));
    this.nodeOfStack = new Int32Array(stacks.length);
    for (let stack = 0; stack < stacks.length; stack++) {
      this.nodes.key[0] = this.nodeOf(stacks.parent[stack]);
      this.nodes.key[1] = nameOfFunction[frames.func[stacks.frame[stack]]];
      this.nodeOfStack[stack] = this.nodes.find();
    }
  }

  intern(name: string): number {
    const index = this.nameIndexes.get(name) ?? this.names.push(name) - 1;
    this.nameIndexes.set(name, index);
    return index;
  }

  nodeOf(stack: number): number {
    return stack === NONE ? NONE : this.nodeOfStack[stack];
  }

  /** Indexes into `names`, root first. */
  path(node: number): number[] {
    const [parents, names] = this.nodes.keys;
    const path: number[] = [];
    for (let at = node; at !== NONE; at = parents[at]) path.push(names[at]);
    return path.reverse();
  }
}
