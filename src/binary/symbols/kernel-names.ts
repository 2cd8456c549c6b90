import { closeSync, readSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { errorMessage } from '../../base/errors';
import type { Notice } from '../../base/notices';
import { Kallsyms } from './kallsyms';
import type { KernelExtents, KernelName } from './symbolizer';

const BYTES_PER_TURN = 128 * 1024;
/** Pages that are never written cost nothing, so this can be generous. */
const MAX_BYTES = 96 * 1024 * 1024;
/** A reading costs a tenth of a second, and ticks in anyone's BPF programs keep asking for one. */
const FIRST_REREAD_PAUSE_MS = 30_000;
const LONGEST_REREAD_PAUSE_MS = 600_000;

/** Names kernel code, and keeps up with the modules and BPF programs that are loaded meanwhile. */
export class KernelNames {
  /** Each reading overwrites the last, so only one call may be under way at a time. */
  private readonly text = Buffer.allocUnsafeSlow(MAX_BYTES);
  private reading: Promise<Kallsyms>;
  private nextRereadMs = 0;
  private rereadPauseMs = FIRST_REREAD_PAUSE_MS;

  /** Starts to read at once: the kernel takes 50 ms or more to print its symbols. */
  constructor(
    private readonly onNotice: (notice: Notice) => void,
    private readonly open: () => Promise<number | undefined>,
  ) {
    this.reading = this.read();
  }

  async name(addresses: BigUint64Array): Promise<(KernelName | undefined)[]> {
    let symbols = await this.reading;
    if (symbols.hidden) {
      this.onNotice({
        message: 'Kernel frames have no names, because /proc/kallsyms hides its addresses.',
        fix: 'Give wallprof CAP_SYSLOG. If it has that, run: sysctl kernel.kptr_restrict=1',
      });
    } else if (performance.now() >= this.nextRereadMs && addresses.some((each) => symbols.mayHaveChanged(each))) {
      this.reading = this.read();
      symbols = await this.reading;
      this.nextRereadMs = performance.now() + this.rereadPauseMs;
      this.rereadPauseMs = Math.min(2 * this.rereadPauseMs, LONGEST_REREAD_PAUSE_MS);
    }
    return Array.from(addresses, (address) => symbols.find(address));
  }

  async extents(): Promise<KernelExtents> {
    return (await this.reading).extents();
  }

  /** Reads in slices, so that a request for an unwind table does not wait for it. */
  private async read(): Promise<Kallsyms> {
    const { text } = this;
    let length = 0;
    let fd: number | undefined;
    try {
      fd = await this.open();
      if (fd === undefined) throw new Error('/proc/kallsyms cannot be opened');
      for (let count = 1, pauseAt = 0; count > 0; length += count) {
        if (length >= pauseAt) {
          await nextTurn();
          pauseAt = length + BYTES_PER_TURN;
        }
        count = readSync(fd, text, length, Math.min(BYTES_PER_TURN, MAX_BYTES - length), null);
      }
    } catch (error) {
      this.onNotice({ message: `Cannot read the kernel's symbols (${errorMessage(error)}).` });
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
    return new Kallsyms(text.subarray(0, length));
  }
}
