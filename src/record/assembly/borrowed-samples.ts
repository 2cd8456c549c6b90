import { NONE, RUNNING } from '../../profile/model';
import { KIND, type LedgerWindow, SAMPLED, SITE, THREAD, TOTAL } from '../ledger';
import { MAP_FULL_STACK_ID, type SiteList } from '../site-list';
import { stateOfKind, UNSAMPLED_KINDS } from '../window-rows';

export interface SampledRows {
  readonly window: number;
  readonly rows: number[];
  totalNs: number;
}

const STATE_COUNT = 3;
/** In windows. What a thread waited for much earlier or later says little. */
const MAX_WAIT_DISTANCE = 16;

/**
 * A thread that seldom runs, or one of hundreds that share the budget, has windows with time but no sample. Its
 * samples in the nearest window that has some stand in for them. Returns the way to find those.
 */
export function nearestSamples(
  windows: readonly LedgerWindow[],
  sites: SiteList,
): (thread: number, state: number, window: number) => SampledRows | undefined {
  const wanted = new Map<number, SampledRows[]>();
  for (const { keys } of windows) {
    for (const [row, kind] of keys[KIND].entries()) {
      if (UNSAMPLED_KINDS.includes(kind)) wanted.set(keys[THREAD][row] * STATE_COUNT + stateOfKind(kind), []);
    }
  }
  for (const [window, { keys, values }] of windows.entries()) {
    for (let row = 0; row < keys[THREAD].length; row++) {
      const state = keys[SAMPLED][row] && values[TOTAL][row] > 0 ? stateOfKind(keys[KIND][row]) : NONE;
      const groups = state === NONE ? undefined : wanted.get(keys[THREAD][row] * STATE_COUNT + state);
      if (!groups || sites.stackId(keys[SITE][row]) === MAP_FULL_STACK_ID) continue;
      if (groups.at(-1)?.window !== window) groups.push({ window, rows: [], totalNs: 0 });
      const group = groups[groups.length - 1];
      group.rows.push(row);
      group.totalNs += values[TOTAL][row];
    }
  }
  return (thread, state, window) =>
    wanted
      .get(thread * STATE_COUNT + state)
      ?.filter((group) => state === RUNNING || Math.abs(group.window - window) <= MAX_WAIT_DISTANCE)
      .reduce<SampledRows | undefined>(
        (best, group) => (best && Math.abs(best.window - window) <= Math.abs(group.window - window) ? best : group),
        undefined,
      );
}
