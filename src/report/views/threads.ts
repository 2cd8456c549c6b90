import { metricOf, timeMetricOf } from '../../aggregate/metrics';
import { labelOf } from '../../aggregate/own-function';
import { inFunction } from '../../aggregate/phrases';
import { sumOf } from '../../aggregate/tally';
import {
  containerLabel,
  THREAD_GROUPINGS,
  type ThreadGrouping,
  type ThreadRow,
  threadTable,
} from '../../aggregate/threads';
import { waitLabel } from '../../aggregate/wait-state';
import { NONE, type Profile, type WaitReason } from '../../profile/model';
import { formatDuration, formatPercent, formatValue, plural } from '../../text/quantities';
import { stateBar } from '../text/charts';
import { printLeftOut } from '../text/frame';
import type { Page } from '../text/page';
import { type Column, printTable } from '../text/table';
import { chosenGrouping, limited, tableLimit, type View } from '../view';

export interface SplitData {
  wallNs: number;
  runningNs: number;
  runnableNs: number;
  blockedNs: number;
  /** Part of `runnableNs`. */
  throttledNs: number;
  /** Part of `blockedNs`. */
  idleNs: number;
}

export interface ThreadData extends SplitData {
  pid: number;
  tid: number;
  name: string;
  process: string;
  innerPid?: number;
  innerTid?: number;
  container?: string;
  pod?: string;
  namespace?: string;
  topWait?: { reason: WaitReason; resource?: string; function: string; ns: number };
}

export interface GroupData extends SplitData {
  name: string;
  tids: number[];
}

export interface ThreadsData {
  threads: ThreadData[];
  containers?: (GroupData & { id: string; image?: string })[];
  /** With `by`. */
  groups?: GroupData[];
}

export function splitData(split: SplitData): SplitData {
  const [runningNs, runnableNs, blockedNs] = [split.runningNs, split.runnableNs, split.blockedNs].map(Math.round);
  const unknownNs = Math.round(split.wallNs - split.runningNs - split.runnableNs - split.blockedNs);
  const wallNs = runningNs + runnableNs + blockedNs + unknownNs;
  const [throttledNs, idleNs] = [split.throttledNs, split.idleNs].map(Math.round);
  return { wallNs, runningNs, runnableNs, blockedNs, throttledNs, idleNs };
}

function threadData(profile: Profile, row: ThreadRow): ThreadData {
  const { pid, tid, name, processName, innerPid, innerTid, container } = row.thread;
  const { topWait } = row;
  const inside = container === NONE ? undefined : profile.containers[container];
  return {
    pid,
    tid,
    name,
    process: processName,
    innerPid,
    innerTid,
    ...(inside && { container: inside.name || inside.id, pod: inside.pod, namespace: inside.namespace }),
    ...splitData(row),
    topWait: topWait && {
      reason: profile.waits[topWait.wait].reason,
      resource: profile.waits[topWait.wait].resource || undefined,
      function: labelOf(profile, topWait.func),
      ns: Math.round(topWait.ns),
    },
  };
}

function containerRows(profile: Profile): ThreadRow[] {
  if (profile.containers.length === 0) return [];
  return threadTable(profile, 'container').filter((row) => row.thread.container !== NONE);
}

/** `4242`, or `4242 (1)` with the id inside a container. */
function idsOf(outer: number, inner: number | undefined): string {
  return outer === 0 ? '' : inner === undefined || inner === outer ? `${outer}` : `${outer} (${inner})`;
}

function mostly(profile: Profile, { topWait, topRunning }: ThreadRow): string {
  if (topWait && topWait.ns >= (topRunning?.ns ?? 0)) {
    return waitLabel(profile.waits[topWait.wait]) + inFunction(profile, topWait.func);
  }
  return topRunning ? `running${inFunction(profile, topRunning.func)}` : '';
}

export function printThreadRows(page: Page, profile: Profile, rows: readonly ThreadRow[], by: ThreadGrouping): void {
  const metric = metricOf(profile);
  const hasStates = rows.some((row) => row.runningNs + row.runnableNs + row.blockedNs > 0);
  const wholeNs = (row: ThreadRow): number => row.wallNs + row.foldedNs;
  const share = (header: string, nsOf: (row: ThreadRow) => number, always = false): Column<ThreadRow> | false =>
    hasStates &&
    (always || rows.some((row) => nsOf(row) > 0)) && { header, cell: (row) => formatPercent(nsOf(row), wholeNs(row)) };
  const severalProcesses = rows.some((row) => row.thread.pid !== rows[0].thread.pid);
  const severalContainers = rows.some((row) => row.thread.container !== rows[0].thread.container);
  const onlyOne = (row: ThreadRow): boolean => row.threads.length === 1;
  printTable(page, rows, [
    by !== 'container' &&
      severalContainers && {
        header: 'CONTAINER',
        kind: 'name',
        cell: (row) => containerLabel(profile, row.thread.container),
      },
    (by === 'process' || (by === 'thread' && (severalProcesses || rows.some((row) => row.thread.innerPid)))) && {
      header: 'PID',
      optional: by === 'thread',
      cell: ({ thread }) => idsOf(thread.pid, thread.innerPid),
    },
    by === 'thread' && { header: 'TID', cell: ({ thread }) => idsOf(thread.tid, thread.innerTid) },
    {
      header: by === 'pool' ? 'THREADS' : by.toUpperCase(),
      kind: 'name',
      cell: (row) => (row.name || '[unnamed]') + (by === 'pool' && !onlyOne(row) ? ` ×${row.threads.length}` : ''),
    },
    (by === 'process' || by === 'container') && {
      header: 'THREADS',
      optional: true,
      cell: (row) => `${row.threads.length}`,
    },
    { header: 'TIME', cell: (row) => (timeMetricOf(profile) ? formatDuration(wholeNs(row)) : '') },
    metric.unit !== 'nanoseconds' && {
      header: metric.name.toUpperCase(),
      cell: (row) => formatValue(row.value, metric.unit),
    },
    share('RUN', (row) => row.runningNs, true),
    share('QUEUE', (row) => row.runnableNs - row.throttledNs, true),
    share('THROTTLED', (row) => row.throttledNs),
    share('BLOCK', (row) => row.blockedNs, true),
    share('IDLE', (row) => row.foldedNs),
    hasStates && {
      header: '',
      kind: 'text',
      optional: true,
      cell: (row) => stateBar([row.runningNs, row.runnableNs, row.blockedNs], wholeNs(row), 10),
    },
    { header: 'MOSTLY', kind: 'path', cell: (row) => mostly(profile, row) },
  ]);
}

export const threadsView: View<ThreadsData> = {
  groupings: THREAD_GROUPINGS,

  data(profile, options) {
    const by = chosenGrouping(THREAD_GROUPINGS, options);
    const groupData = (row: ThreadRow): GroupData => ({
      name: row.name,
      tids: row.threads.map((thread) => profile.threads[thread].tid),
      ...splitData(row),
    });
    const containers = containerRows(profile).map((row) => {
      const { id, image } = profile.containers[row.thread.container];
      return { ...groupData(row), id, image };
    });
    return {
      threads: limited(threadTable(profile), options.limit)[0].map((row) => threadData(profile, row)),
      containers: containers.length > 0 ? containers : undefined,
      groups: by && threadTable(profile, by).map(groupData),
    };
  },

  print(page, profile, options) {
    const by = chosenGrouping(THREAD_GROUPINGS, options) ?? 'thread';
    const containers = by === 'container' ? [] : containerRows(profile);
    if (containers.length > 0) printThreadRows(page, profile, containers, 'container');
    page.gap();
    const all = threadTable(profile, by);
    const [rows, rest] = limited(
      all.filter((row) => row.wallNs > 0 || row.value > 0),
      tableLimit(page, options),
    );
    printThreadRows(page, profile, rows, by);
    page.gap();
    const nouns = [by, by === 'process' ? 'processes' : `${by}s`];
    printLeftOut(page, rest.length, nouns, formatDuration(sumOf(rest, (row) => row.wallNs)));
    const idle = all.filter((row) => row.wallNs === 0 && row.foldedNs > 0).length;
    if (idle > 0) page.paragraph(`Left out: ${plural(idle, nouns[0], nouns[1])} with nothing but idle time.`, 'dim');
  },
};
