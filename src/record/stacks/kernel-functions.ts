import { lastAtOrBefore } from '../../base/search';
import type { KernelExtents, Symbolizer } from '../../binary/symbols/symbolizer';

/** A short recording has few, and need not keep the reader from its files. */
const FRAMES_WORTH_ASKING = 2000;
const TOP_OF_MEMORY = -1;

/** Kernel frames are shown by function alone, but ticks fall at ever new addresses. One stands for all in a function. */
export class KernelFunctions {
  private extents: KernelExtents | undefined;
  private frameCount = 0;

  constructor(private readonly symbolizer: Pick<Symbolizer, 'kernelExtents'>) {}

  /** Takes the halves of a frame's address, and gives the low half of the one that stands for it. */
  standIn(high: number, low: number): number {
    if (++this.frameCount === FRAMES_WORTH_ASKING) void this.ask();
    if (!this.extents || high !== TOP_OF_MEMORY) return low;
    const { starts, ends } = this.extents;
    // A frame is named by the byte before it, as a return address must be.
    const named = (low - 1) >>> 0;
    const index = lastAtOrBefore(starts, named);
    return named < ends[index] ? (starts[index] + 1) | 0 : low;
  }

  private async ask(): Promise<void> {
    this.extents = await this.symbolizer.kernelExtents();
  }
}
