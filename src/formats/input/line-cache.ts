const FIRST_SLOT_COUNT = 2 ** 15;
const MAX_SLOT_COUNT = 2 ** 19;
const ARENA_WORDS = 2 ** 23;
const MAX_LINE_BYTES = 16_384;
/** An entry in the arena is its value's index, its length in bytes, and then its whole words and the rest. */
const ENTRY_HEADER_WORDS = 2;
/** Lines that were made to collide are then decoded every time, which is slow but not quadratic. */
const MAX_PROBES = 32;

/**
 * Finds the end of a line and what was made of the same bytes before, four bytes at a time and with no string.
 * When it is full it starts again, larger up to a limit: JIT code has ever new addresses.
 */
export class LineCache<Value> {
  /** Where the newline of the line last looked up is. */
  end = 0;
  private start = 0;
  private lastWord = 0;
  private freeSlot = -1;
  private values: Value[] = [];
  private slots = new Int32Array(FIRST_SLOT_COUNT);
  private readonly arena = new Int32Array(ARENA_WORDS);
  /** Starts at 1, since a slot of 0 is empty. */
  private arenaUsed = 1;

  /** A newline must follow `start`, and three more bytes of any value must follow that. */
  lookUp(text: DataView, start: number): Value | undefined {
    let hash = 0;
    let at = start;
    let newlines = 0;
    for (; ; at += 4) {
      const word = text.getInt32(at, true);
      const zeroed = word ^ 0x0a0a0a0a;
      // Its lowest bit is the top bit of the first byte that is zero.
      newlines = ((zeroed - 0x01010101) | 0) & ~zeroed & 0x80808080;
      if (newlines !== 0) break;
      hash = Math.imul(hash ^ word ^ (hash >>> 15), 0x9e3779b1);
    }
    const restBytes = (31 - Math.clz32(newlines & -newlines)) >> 3;
    const lastWord = text.getInt32(at, true) & ((1 << (restBytes * 8)) - 1);
    this.start = start;
    this.end = at + restBytes;
    this.lastWord = lastWord;

    const { slots, arena } = this;
    const mask = slots.length - 1;
    let slot = Math.imul(hash ^ lastWord ^ (hash >>> 15), 0x9e3779b1) >>> Math.clz32(mask);
    for (let probe = 0; probe < MAX_PROBES && slots[slot] !== 0; probe++, slot = (slot + 1) & mask) {
      const entry = slots[slot];
      if (arena[entry + 1] !== this.end - start) continue;
      let word = entry + ENTRY_HEADER_WORDS;
      let byte = start;
      for (; byte < at && arena[word] === text.getInt32(byte, true); byte += 4) word++;
      if (byte === at && arena[word] === lastWord) return this.values[arena[entry]];
    }
    this.freeSlot = slots[slot] === 0 ? slot : -1;
    return undefined;
  }

  /** Remembers the line that `lookUp` has just not found. */
  add(text: DataView, value: Value): void {
    const { arena, start, end } = this;
    if (this.freeSlot < 0 || end - start > MAX_LINE_BYTES) return;
    if (this.values.length === this.slots.length / 2 || this.arenaUsed > ARENA_WORDS - MAX_LINE_BYTES) {
      this.slots = new Int32Array(Math.min(MAX_SLOT_COUNT, this.slots.length * 4));
      this.values = [];
      this.arenaUsed = 1;
      return;
    }
    this.slots[this.freeSlot] = this.arenaUsed;
    arena[this.arenaUsed++] = this.values.push(value) - 1;
    arena[this.arenaUsed++] = end - start;
    for (let byte = start; byte + 4 <= end; byte += 4) arena[this.arenaUsed++] = text.getInt32(byte, true);
    arena[this.arenaUsed++] = this.lastWord;
  }
}
