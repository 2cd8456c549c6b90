/**
 * Describes every table of rows, once. Building, merging, storing and checking all go by this, so a new table needs
 * only its type in the model and an entry here. Files depend on these names: add to them, and rename nothing.
 */
import { BORROWED, NONE, type Profile, STATE_NAMES } from './model';
import { TURN_BUCKET_COUNT } from './requests';

/** The lists that a column can index. */
export type EntityName = 'threads' | 'stacks' | 'windows' | 'waits' | 'locks' | 'evidence' | 'resources' | 'endpoints';
export type TableName = {
  [Name in Exclude<keyof Profile, 'frames' | 'stacks'>]: Profile[Name] extends readonly unknown[] | string
    ? never
    : Profile[Name] extends { readonly length: number }
      ? Name
      : never;
}[Exclude<keyof Profile, 'frames' | 'stacks'>];

/** Integers from `least` up to a list's or a table's length, or to a number. One that may be `NONE` may be absent. */
export interface KeyColumn {
  readonly least: 0 | typeof NONE;
  readonly end: EntityName | TableName | number;
}

/** What merging does to a value: add it, keep the largest, or move it along the time axis. */
export type ValueColumn = 'sum' | 'max' | 'instant';

export interface TableLayout<Key extends string = string, Value extends string = string> {
  readonly keys: Readonly<Record<Key, KeyColumn>>;
  readonly values: Readonly<Record<Value, ValueColumn>>;
  /** Its rows keep their order and never add up, so others may refer to them. */
  readonly ordered?: true;
}

type ColumnsOf<Name extends TableName, Type> = {
  [Column in keyof Profile[Name]]: Profile[Name][Column] extends Type ? Column & string : never;
}[keyof Profile[Name]];
export type Row<Name extends TableName> = Record<ColumnsOf<Name, Int32Array | Float64Array>, number>;

const index = (end: KeyColumn['end']): KeyColumn => ({ least: 0, end });
const indexOrNone = (end: KeyColumn['end']): KeyColumn => ({ least: NONE, end });

const thread = index('threads');
const stack = indexOrNone('stacks');
const window = index('windows');
const owner = { thread, stack, window };
const state = indexOrNone(STATE_NAMES.length);
const waiting = { wait: indexOrNone('waits'), evidence: indexOrNone('evidence') };
const basis = indexOrNone(BORROWED + 1);
const bucket = index(64);
const lock = index('locks');
const wakerThread = indexOrNone('threads');
const endpoint = index('endpoints');
const peer = indexOrNone('endpoints');
const activity = { thread, stack, state, ...waiting, via: indexOrNone('pathHops') };

const TABLES: {
  readonly [Name in TableName]: TableLayout<ColumnsOf<Name, Int32Array>, ColumnsOf<Name, Float64Array>>;
} = {
  // Samples also have a column of values for each metric.
  samples: { keys: { ...owner, ...waiting, state, basis }, values: {} },
  latencies: { keys: { ...owner, ...waiting, bucket }, values: { count: 'sum', maxNs: 'max' } },
  wakeups: { keys: { ...owner, ...waiting, wakerThread, wakerStack: stack }, values: { ns: 'sum', count: 'sum' } },
  contentions: { keys: { ...owner, lock, bucket }, values: { count: 'sum', maxNs: 'max', ns: 'sum' } },
  holds: { keys: { ...owner, lock }, values: { ns: 'sum' } },
  releases: { keys: { ...owner, resource: index('resources') }, values: { ns: 'sum' } },
  standoffs: { keys: { ...owner, ...waiting, owner: thread, ownerStack: stack }, values: { ns: 'sum' } },
  stalls: { keys: owner, values: { ns: 'sum', count: 'sum', maxNs: 'max' } },
  tasks: { keys: { ...owner, ...waiting, state }, values: { ns: 'sum' } },
  rivals: { keys: { thread, window, rival: thread }, values: { ns: 'sum' } },
  timeline: {
    keys: { thread, stack, state, ...waiting, wakerThread },
    values: { startNs: 'instant', durationNs: 'sum' },
    ordered: true,
  },
  turns: {
    keys: { endpoint, window, bucket: index(TURN_BUCKET_COUNT) },
    values: { count: 'sum', ns: 'sum', unreadNs: 'sum', maxNs: 'max' },
  },
  requests: { keys: { endpoint, window, thread }, values: { startNs: 'instant', durationNs: 'sum' }, ordered: true },
  pathHops: {
    keys: { parent: indexOrNone('pathHops'), thread, stack, ...waiting, peer, basis },
    values: {},
    ordered: true,
  },
  pathParts: {
    keys: { ...activity, request: index('requests'), queued: index(2), peer, basis },
    values: { ns: 'sum' },
    ordered: true,
  },
  delays: { keys: { ...activity, window }, values: { ns: 'sum' } },
};

export const TABLE_NAMES = Object.keys(TABLES) as TableName[];

export function layoutOf(name: TableName): TableLayout {
  return TABLES[name];
}

/** A table's columns by name, for code that treats all tables alike. */
export function columnsOf(profile: Profile, name: TableName): Readonly<Record<string, Int32Array | Float64Array>> {
  return profile[name] as object as Record<string, Int32Array | Float64Array>;
}

/** The memory of a profile's rows. Empty tables are left out, since profiles share them. */
export function rowBuffersOf(profile: Profile): ArrayBuffer[] {
  const columns = TABLE_NAMES.flatMap((name) => {
    const { keys, values } = layoutOf(name);
    return Object.keys({ ...keys, ...values }).map((column) => columnsOf(profile, name)[column]);
  });
  const filled = [...columns, ...profile.samples.values].filter(({ length }) => length > 0);
  return filled.map(({ buffer }) => buffer as ArrayBuffer);
}
