// Each constant is a whole protobuf tag: the field's number and its wire type.
const varint = (field: number): number => field << 3;
const bytes = (field: number): number => (field << 3) | 2;

/** From profile.proto, package perftools.profiles, but for `extension`, which is ours. */
export const PROFILE = {
  sampleType: bytes(1),
  sample: bytes(2),
  mapping: bytes(3),
  location: bytes(4),
  function: bytes(5),
  string: bytes(6),
  timeNanos: varint(9),
  durationNanos: varint(10),
  periodType: bytes(11),
  period: varint(12),
  comment: varint(13),
  defaultSampleType: varint(14),
  extension: bytes(1000),
} as const;

export const VALUE_TYPE = { type: varint(1), unit: varint(2) } as const;
export const SAMPLE = {
  locationIds: bytes(1),
  locationId: varint(1),
  values: bytes(2),
  value: varint(2),
  label: bytes(3),
} as const;
export const LABEL = { key: varint(1), text: varint(2), number: varint(3) } as const;
export const MAPPING = {
  id: varint(1),
  memoryStart: varint(2),
  memoryLimit: varint(3),
  fileOffset: varint(4),
  filename: varint(5),
  buildId: varint(6),
  hasFunctions: varint(7),
  hasFilenames: varint(8),
  hasLineNumbers: varint(9),
  hasInlineFrames: varint(10),
} as const;
export const LOCATION = { id: varint(1), mappingId: varint(2), address: varint(3), line: bytes(4) } as const;
export const LINE = { functionId: varint(1), line: varint(2) } as const;
export const FUNCTION = { id: varint(1), name: varint(2), systemName: varint(3), filename: varint(4) } as const;

/** The content of field 1000; see docs/formats.md. */
export const EXTENSION = { version: varint(1), digest: bytes(2), entities: bytes(3), column: bytes(4) } as const;
export const COLUMN = { name: bytes(1), integerDeltas: bytes(2), doubles: bytes(3) } as const;

/** The name under which perf and pprof know the kernel's mapping. */
export const KERNEL_MAPPING = '[kernel.kallsyms]';
