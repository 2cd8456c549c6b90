import { PAGE_BYTES } from '../../loader/abi';

/** Copies that wait for a table may take this much. Later ones keep only the frames that the kernel found. */
const MAX_HELD_BYTES = 48 << 20;

export interface StackPage {
  readonly address: number;
  readonly bytes: Buffer;
  holderCount: number;
}

/** The pages of raw stacks. A thread's outer frames seldom change from one stack to the next, and are kept once. */
export class StackPages {
  private readonly latest = new Map<number, StackPage>();
  private heldBytes = 0;

  /** Undefined when there is no room. */
  hold(address: number, bytes: Buffer): StackPage | undefined {
    let page = this.latest.get(address);
    if (!page?.bytes.equals(bytes)) {
      if (this.heldBytes >= MAX_HELD_BYTES) return undefined;
      page = { address, bytes: Buffer.from(bytes), holderCount: 0 };
      this.latest.set(address, page);
      this.heldBytes += PAGE_BYTES;
    }
    page.holderCount++;
    return page;
  }

  release(page: StackPage): void {
    if (--page.holderCount > 0) return;
    this.heldBytes -= PAGE_BYTES;
    if (this.latest.get(page.address) === page) this.latest.delete(page.address);
  }
}

/** A page that could not be read is filled with what can be no return address. */
export function joinPages(pages: readonly StackPage[]): { memory: Buffer; memoryAddress: number } {
  const memoryAddress = pages[0]?.address ?? 0;
  const memory = Buffer.alloc((pages.at(-1)?.address ?? -PAGE_BYTES) + PAGE_BYTES - memoryAddress, 0xff);
  for (const page of pages) page.bytes.copy(memory, page.address - memoryAddress);
  return { memory, memoryAddress };
}
