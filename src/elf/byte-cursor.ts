import { ElfError, readInt64, readUint64, viewOf } from './byte-source';

const MAX_VARINT_BYTES = 10;

/** Reads little-endian values in order. Passing `end` is an `ElfError`. */
export class ByteCursor {
  position = 0;
  end: number;
  private readonly view: DataView;

  constructor(readonly bytes: Uint8Array) {
    this.end = bytes.length;
    this.view = viewOf(bytes);
  }

  seek(position: number, end: number = this.bytes.length): void {
    this.position = position;
    this.end = Math.min(end, this.bytes.length);
  }

  /** Returns the position before the skip. */
  skip(count: number): number {
    const start = this.position;
    if (start + count > this.end) throw new ElfError('an entry runs past its end');
    this.position = start + count;
    return start;
  }

  uint8(): number {
    return this.bytes[this.skip(1)];
  }

  uint16(): number {
    return this.view.getUint16(this.skip(2), true);
  }

  int16(): number {
    return this.view.getInt16(this.skip(2), true);
  }

  uint32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  int32(): number {
    return this.view.getInt32(this.skip(4), true);
  }

  uint64(): number {
    return readUint64(this.view, this.skip(8));
  }

  int64(): number {
    return readInt64(this.view, this.skip(8));
  }

  /** Unsigned LEB128. */
  varint(): number {
    let byte = this.uint8();
    if (byte < 0x80) return byte;
    let value = byte & 0x7f;
    for (let count = 1, scale = 128; count < MAX_VARINT_BYTES; count++, scale *= 128) {
      byte = this.uint8();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new ElfError('a number is too long');
  }

  /** Signed LEB128. */
  signedVarint(): number {
    const start = this.position;
    const value = this.varint();
    return this.bytes[this.position - 1] & 0x40 ? value - 128 ** (this.position - start) : value;
  }
}
