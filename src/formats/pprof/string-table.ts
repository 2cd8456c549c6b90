import type { Writer } from 'protobufjs/minimal';
import { PROFILE } from './fields';

export class StringTable {
  private readonly indexes = new Map([['', 0]]);

  indexOf(text: string): number {
    let index = this.indexes.get(text);
    if (index === undefined) {
      index = this.indexes.size;
      this.indexes.set(text, index);
    }
    return index;
  }

  write(writer: Writer): void {
    // Buffer replaces half surrogate pairs, for which Pyroscope would refuse the whole profile.
    for (const text of this.indexes.keys()) writer.uint32(PROFILE.string).bytes(Buffer.from(text));
  }
}
