import { entryOf } from '../../aggregate/rows/memo';
import { RowStore } from '../../base/row-store';
import { TWO_TO_32 } from '../../base/words';
import { STACK_RAW } from '../../loader/abi';

/** A stack as the kernel sent it, before it has names. */
export interface StackDefinition {
  /** Paths in the catalog, or `NONE`. */
  readonly kernel: number;
  readonly user: number;
  /** It was taken inside one of the profiler's BPF programs, whose frames are left out. */
  readonly isInProfiler: boolean;
  /** `enum stack_flag` */
  readonly flags: number;
  /** `enum stack_end` */
  readonly end: number;
  readonly syscall: number;
  readonly futexOperation: number;
  readonly futexValue: number;
  /** A bit for each `enum descriptor_kind` in the set that it polls. */
  readonly watches: number;
  /** The name of a task outside the target. */
  readonly outsider?: string;
}

const [KERNEL, USER, MODEL] = [0, 1, 2];

/** Definitions by id. Most differ only in their paths, so the rest is kept once, and none needs an object. */
export class StackDefinitions {
  /** The value is a row of `distinct`. */
  private readonly rows = new RowStore(2, 1);
  /** The value is the first id that was given the definition. */
  private readonly distinct = new RowStore(3, 1);
  private readonly models: StackDefinition[] = [];
  private readonly modelIndexes = new Map<string, number>();

  get idCount(): number {
    return this.rows.length;
  }

  has(id: number): boolean {
    return this.keyed(id).lookUp() >= 0;
  }

  get(id: number): StackDefinition | undefined {
    const row = this.rowOf(id);
    if (row < 0) return undefined;
    const { keys } = this.distinct;
    return { ...this.models[keys[MODEL][row]], kernel: keys[KERNEL][row], user: keys[USER][row] };
  }

  /** The id that stands for all with this one's definition. A raw stack's is yet to change, so it stands for itself. */
  firstLike(id: number): number {
    const row = this.rowOf(id);
    const { keys, values } = this.distinct;
    return row < 0 || this.models[keys[MODEL][row]].flags & STACK_RAW ? id : values[0][row];
  }

  set(id: number, stack: StackDefinition): void {
    const { distinct, models, rows } = this;
    const model = { ...stack, kernel: 0, user: 0 };
    distinct.key[KERNEL] = stack.kernel;
    distinct.key[USER] = stack.user;
    distinct.key[MODEL] = entryOf(this.modelIndexes, Object.values(model).join(), () => models.push(model) - 1);
    const definition = distinct.find();
    distinct.values[0][definition] ||= id;
    const row = this.keyed(id).find();
    rows.values[0][row] = definition;
  }

  ids(withUserPath = (_path: number): boolean => true): number[] {
    const { keys, values, length } = this.rows;
    const userPaths = this.distinct.keys[USER];
    const ids: number[] = [];
    for (let row = 0; row < length; row++) {
      if (withUserPath(userPaths[values[0][row]])) ids.push((keys[0][row] >>> 0) + (keys[1][row] >>> 0) * TWO_TO_32);
    }
    return ids;
  }

  private rowOf(id: number): number {
    const row = this.keyed(id).lookUp();
    return row < 0 ? row : this.rows.values[0][row] | 0;
  }

  private keyed(id: number): RowStore {
    this.rows.key[0] = id;
    this.rows.key[1] = id / TWO_TO_32;
    return this.rows;
  }
}
