import type { EntityBuilder } from '../profile/entities';
import { NONE } from '../profile/model';

/** The frames of one address, outermost first. Most have the same callers time after time, which spares a look-up. */
export class FrameRun {
  private lastCaller = NONE - 1;
  private lastStack = NONE;

  constructor(readonly frames: readonly number[]) {}

  /** The stack in which `caller` calls these frames. */
  calledFrom(caller: number, entities: EntityBuilder): number {
    if (caller !== this.lastCaller) {
      let stack = caller;
      for (let at = 0; at < this.frames.length; at++) stack = entities.stack(stack, this.frames[at]);
      this.lastCaller = caller;
      this.lastStack = stack;
    }
    return this.lastStack;
  }
}
