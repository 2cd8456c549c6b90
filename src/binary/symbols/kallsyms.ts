import { lastAtOrBefore } from '../../base/search';
import { withoutCloneSuffix } from './short-name';
import type { KernelExtents, KernelName } from './symbolizer';

const NEWLINE = 10;
const TYPE_COLUMN = 17;
const NAME_COLUMN = 19;
const LINE_LIMIT = 2 ** 21;
const NOT_A_FUNCTION =
  /^(_s?text|_[se]inittext|_etext|__(pfx|cfi)_.*|__\w+_(text|thunk)_(start|end)|__(start|stop|end)_\w+)$/;
/** kallsyms has no sizes, so this is how far the last function before a gap is believed to reach. */
const MAX_FUNCTION_BYTES = 256 * 1024;

/**
 * One reading of /proc/kallsyms. Only the addresses are parsed up front. All x86-64 kernel code lies in the top 4 GiB,
 * so an address is kept as its low 32 bits.
 */
export class Kallsyms {
  private readonly addresses: Uint32Array;
  private readonly lineStarts: Uint32Array;
  private readonly core: readonly [number, number];
  private readonly scheduler: readonly [number, number];

  constructor(private readonly text: Buffer) {
    const capacity = Math.min(LINE_LIMIT, Math.floor(text.length / NAME_COLUMN));
    const addresses = new Uint32Array(capacity);
    const lineStarts = new Uint32Array(capacity);
    let count = 0;
    let ordered = 0;
    for (let start = 0, end = text.indexOf(NEWLINE); end >= 0; start = end + 1, end = text.indexOf(NEWLINE, start)) {
      if (end - start <= NAME_COLUMN || count === capacity || hex32(text, start) !== 0xffffffff) continue;
      addresses[count] = hex32(text, start + 8);
      if (ordered === count && (count === 0 || addresses[count] >= addresses[count - 1])) ordered++;
      lineStarts[count++] = start;
    }
    this.addresses = addresses.subarray(0, count);
    this.lineStarts = lineStarts.subarray(0, count);
    this.sortFrom(ordered);
    this.core = [this.addressOf('_stext'), this.addressOf('_etext')];
    this.scheduler = [this.addressOf('__sched_text_start'), this.addressOf('__sched_text_end')];
  }

  /** True when the kernel showed every address as zero. */
  get hidden(): boolean {
    return this.addresses.length === 0;
  }

  find(address: bigint): KernelName | undefined {
    const low = lowHalf(address);
    const last = lastAtOrBefore(this.addresses, low);
    if (last < 0 || low - this.addresses[last] > MAX_FUNCTION_BYTES) return undefined;
    let best: { name: string; module: string } | undefined;
    for (let index = last; this.addresses[index] === this.addresses[last]; index--) {
      const { isCode, name, module } = this.line(index);
      if (!isCode || NOT_A_FUNCTION.test(name)) continue;
      if (!best?.name.startsWith('__x64_sys_')) best = { name: withoutCloneSuffix(name), module };
    }
    return best && { ...best, inScheduler: low >= this.scheduler[0] && low < this.scheduler[1] };
  }

  /** Whether code loaded after this reading could be at the address: it is in neither the kernel nor a module. */
  mayHaveChanged(address: bigint): boolean {
    const low = lowHalf(address);
    return low >= 0 && !this.isSettled(lastAtOrBefore(this.addresses, low));
  }

  /** The stretches in which `find` has one answer, and will have. */
  extents(): KernelExtents {
    const { addresses } = this;
    const ends = addresses.map((start, index) =>
      this.isSettled(index) ? Math.min(addresses[index + 1], start + MAX_FUNCTION_BYTES) : start,
    );
    return { starts: addresses.slice(), ends };
  }

  /** Whether all that lies between a symbol and the next belongs to the kernel, or to one module. */
  private isSettled(index: number): boolean {
    const { addresses, core } = this;
    if (index < 0 || index + 1 === addresses.length) return false;
    if (addresses[index] >= core[0] && addresses[index] < core[1]) return true;
    const { module } = this.line(index);
    return module !== '' && module !== 'bpf' && !module.startsWith('__') && module === this.line(index + 1).module;
  }

  /** The kernel's own symbols come first and in order. Those of modules and BPF programs follow in any. */
  private sortFrom(ordered: number): void {
    const lowest = this.addresses.subarray(ordered).reduce((least, each) => Math.min(least, each), 2 ** 32);
    const first = lastAtOrBefore(this.addresses.subarray(0, ordered), lowest) + 1;
    const lineStarts = this.lineStarts.slice(first);
    const keys = new Float64Array(this.addresses.subarray(first)).map((address, index) => address * LINE_LIMIT + index);
    keys.sort().forEach((key, index) => {
      this.addresses[first + index] = key / LINE_LIMIT;
      this.lineStarts[first + index] = lineStarts[key % LINE_LIMIT];
    });
  }

  private line(index: number): { isCode: boolean; name: string; module: string } {
    const start = this.lineStarts[index];
    const [name, module = ''] = this.text
      .toString('latin1', start + NAME_COLUMN, this.text.indexOf(NEWLINE, start))
      .split('\t');
    const type = String.fromCharCode(this.text[start + TYPE_COLUMN]);
    return { isCode: 'tTwW'.includes(type), name, module: module.slice(1, -1) };
  }

  private addressOf(name: string): number {
    const found = this.text.indexOf(` ${name}\n`, 0, 'latin1');
    return found < 0 ? 0 : hex32(this.text, found + 1 - NAME_COLUMN + 8);
  }
}

/** -1 for an address outside the top 4 GiB. */
function lowHalf(address: bigint): number {
  return address >> 32n === 0xffffffffn ? Number(address & 0xffffffffn) : -1;
}

function hex32(text: Buffer, start: number): number {
  let value = 0;
  for (let at = start; at < start + 8; at++) value = (value << 4) | ((text[at] & 15) + (text[at] > 64 ? 9 : 0));
  return value >>> 0;
}
