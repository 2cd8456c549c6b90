import { entryOf } from '../../aggregate/rows/memo';
import type { FilteredProfile } from '../../aggregate/tables/filter';
import { containerLabel, sumSplits, type ThreadRow, threadTable } from '../../aggregate/tables/threads';
import { sumOf } from '../../base/tally';
import { plural } from '../../base/text/quantities';
import { NONE } from '../../profile/model';
import { threadCountOf } from '../../profile/thread-count';
import { isMostlyIdle, lifeNs } from '../../report/views/thread-columns';
import { derived } from '../model/derived';
import type { Scene } from '../model/pane';
import { scopesAround } from '../model/scopes';
import { measured, type Subject } from '../model/shown';
import { isExpanded, type Selection, type Sort, type ThreadScope } from '../model/state';
import type { OutlineRow } from './outline';
import { sortRows } from './sorting';

/** A `program` is every process of one name in a container, so that forked workers stand together. */
export type Level = 'container' | 'program' | 'pool' | 'thread' | 'idlers';

/** In a pane lower than this, idle threads share a row, which leaves room for those that work. */
const ROOMY_HEIGHT = 30;
const LEAST_IDLERS = 2;
/** So do threads with less than this share of their siblings' time. */
const BRIEF_SHARE = 0.002;
/** A larger pool stays closed until it is opened, since each new picture would make a row for every thread. */
const MOST_THREADS_UNASKED = 500;

interface Group extends ThreadRow {
  readonly level: Level;
  /** Absent for a pool, whose threads are looked at only when it is opened. */
  readonly members?: readonly Group[];
}

export interface ThreadOutlineRow extends Group, OutlineRow {
  readonly scope: ThreadScope;
  readonly selection: Selection;
}

const AMOUNTS: Readonly<Record<string, (row: ThreadRow) => number>> = {
  value: (row) => row.value,
  running: (row) => row.runningNs / lifeNs(row),
  runnable: (row) => row.runnableNs / lifeNs(row),
  blocked: (row) => row.blockedNs / lifeNs(row),
};

function gather(
  groups: readonly Group[],
  level: Level,
  keyOf: (group: Group) => string,
  nameOf: (group: Group) => string,
): Group[] {
  const byKey = new Map<string, Group[]>();
  for (const group of groups) entryOf(byKey, keyOf(group), () => []).push(group);
  return [...byKey.values()].map((members): Group => {
    const largest = (activity: 'topWait' | 'topRunning'): Group['topWait'] =>
      members.flatMap((member) => member[activity] ?? []).sort((a, b) => b.ns - a.ns)[0];
    return {
      ...sumSplits(members),
      level,
      members,
      name: nameOf(members[0]),
      threads: members.flatMap((member) => member.threads),
      thread: members[0].thread,
      topWait: largest('topWait'),
      topRunning: largest('topRunning'),
    };
  });
}

function topGroups(profile: FilteredProfile): Group[] {
  const pools = threadTable(profile, 'pool').map(
    (pool): Group => ({ ...pool, level: pool.threads.length > 1 ? 'pool' : 'thread' }),
  );
  const programs = gather(
    pools,
    'program',
    ({ thread }) => `${thread.container} ${thread.processName}`,
    ({ thread }) => thread.processName,
  ).map(
    // A program of one thread or pool that bears its name needs no second row.
    (program) =>
      program.members?.length === 1 && program.members[0].name === program.name ? program.members[0] : program,
  );
  if (pools.every(({ thread }) => thread.container === NONE)) return programs;
  return gather(
    programs,
    'container',
    ({ thread }) => `${thread.container}`,
    ({ thread }) => containerLabel(profile, thread.container) || '[host]',
  );
}

function membersOf(profile: FilteredProfile, group: Group): readonly Group[] {
  if (group.members) return group.members;
  const byIndex = derived(profile, 'threads', () => new Map(threadTable(profile).map((row) => [row.threads[0], row])));
  return group.threads.map((thread) => ({ ...(byIndex.get(thread) as ThreadRow), level: 'thread' }));
}

function withIdlersGathered(groups: readonly Group[]): readonly Group[] {
  const leastNs = sumOf(groups, (group) => group.wallNs) * BRIEF_SHARE;
  const idlers = groups.filter((group) => isMostlyIdle(group) || group.wallNs < leastNs);
  if (idlers.length < LEAST_IDLERS || idlers.length === groups.length) return groups;
  const name = plural(
    sumOf(idlers, ({ threads }) => threads.length),
    idlers.every(isMostlyIdle) ? 'idle thread' : 'minor thread',
  );
  return [
    ...groups.filter((group) => !idlers.includes(group)),
    ...gather(
      idlers,
      'idlers',
      () => '',
      () => name,
    ),
  ];
}

function startsOpen(profile: FilteredProfile, { level, threads }: Group, siblingCount: number): boolean {
  if (level !== 'pool') return level !== 'idlers';
  return siblingCount === 1 && threadCountOf(profile, threads) <= MOST_THREADS_UNASKED;
}

export function threadSort({ state }: Subject): Sort {
  return state.sorts.threads ?? { column: 'value', reversed: false };
}

export function threadRows(subject: Scene): ThreadOutlineRow[] {
  const profile = measured(subject);
  const sort = threadSort(subject);
  const choices = JSON.stringify([...(subject.state.expanded.threads ?? [])]);
  const isLow = subject.size.height < ROOMY_HEIGHT;
  const outline = (groups: readonly Group[], depth: number, gathers = isLow): ThreadOutlineRow[] =>
    sortRows(gathers ? withIdlersGathered(groups) : groups, sort, AMOUNTS[sort.column]).flatMap((group) => {
      const around = scopesAround(profile, group.threads);
      const { level } = group;
      const scope =
        level === 'container'
          ? around.container
          : level === 'program' || level === 'idlers'
            ? around.process
            : around.thread;
      const selection = { ...around, thread: scope, ...(level === 'container' && { process: scope }) };
      const key = JSON.stringify([level, scope.containerId, scope.processName, scope.pool, scope.tid, scope.name]);
      const open =
        level === 'thread'
          ? undefined
          : isExpanded(subject.state, 'threads', key, startsOpen(profile, group, groups.length));
      return [
        { ...group, key, depth, open, scope, selection },
        ...(open ? outline(membersOf(profile, group), depth + 1, isLow && level !== 'idlers') : []),
      ];
    });
  return derived(profile, `outline ${isLow} ${JSON.stringify(sort)} ${choices}`, () =>
    outline(
      derived(profile, 'groups', () => topGroups(profile)),
      0,
    ),
  );
}
