import { BadInputError } from '../input/limits';

/** Timer ticks by address, in bins of equal width from `lowAddress` up to `highAddress`. */
export interface GmonHistogram {
  readonly lowAddress: number;
  readonly highAddress: number;
  readonly ticksPerSecond: number;
  readonly bins: Uint16Array;
}

export interface GmonArc {
  /** The return address, rounded down to one of glibc's buckets. */
  readonly fromAddress: number;
  readonly toAddress: number;
  readonly count: number;
}

export interface GmonRecords {
  readonly histograms: readonly GmonHistogram[];
  readonly arcs: readonly GmonArc[];
}

const HEADER_BYTES = 20;
const TAG = { histogram: 0, arc: 1 } as const;
const HISTOGRAM_HEADER_BYTES = 40;
const ARC_BYTES = 20;

/** The file does not say its word size or byte order; these are x86-64's. */
export function parseGmon(bytes: Buffer): GmonRecords {
  let position = 0;
  const take = (length: number): Buffer => {
    if (position + length > bytes.length) {
      throw new BadInputError(`its gprof data is cut short at byte ${bytes.length}, or is not of an x86-64 program`);
    }
    position += length;
    return bytes.subarray(position - length, position);
  };
  const version = take(HEADER_BYTES).readUInt32LE(4);
  if (version !== 1) throw new BadInputError(`its gprof data has version ${version}, and only version 1 is known`);
  const histograms: GmonHistogram[] = [];
  const arcs: GmonArc[] = [];
  while (position < bytes.length) {
    const [tag] = take(1);
    if (tag !== TAG.histogram && tag !== TAG.arc) {
      throw new BadInputError(`its gprof data has a record of the unknown kind ${tag} at byte ${position - 1}`);
    }
    const record = take(tag === TAG.arc ? ARC_BYTES : HISTOGRAM_HEADER_BYTES);
    const [first, second] = [0, 8].map((offset) => Number(record.readBigUInt64LE(offset)));
    const count = record.readUInt32LE(16);
    if (tag === TAG.arc) {
      arcs.push({ fromAddress: first, toAddress: second, count });
      continue;
    }
    const ticksPerSecond = record.readUInt32LE(20);
    const bins = new Uint16Array(new Uint8Array(take(count * 2)).buffer);
    if (ticksPerSecond === 0 || second <= first) throw new BadInputError('its gprof data has a damaged histogram');
    histograms.push({ lowAddress: first, highAddress: second, ticksPerSecond, bins });
  }
  if (histograms.length === 0) throw new BadInputError('its gprof data is cut short: it has no histogram');
  return { histograms, arcs };
}
