/** Says what a profile's waits mean. It runs whenever one is made or read, so a better rule mends old recordings too. */

import { IndexMemo } from '../../base/index-memo';
import { ProfileBuilder } from '../../profile/builder';
import type { EntityBuilder } from '../../profile/entities';
import { NONE, type Profile, type Wait } from '../../profile/model';
import { classOfSyscall } from '../../profile/syscall-classes';
import { columnsOf, layoutOf, TABLE_NAMES, type TableName } from '../../profile/tables';
import { onFirstUse } from '../../profile/translation';
import { findEarlyRequests } from './early-requests';
import { LockNames } from './lock-names';
import { LockTables } from './lock-tables';
import { isForCpu, type Place, Places, type WaitSite } from './places';
import type { Reading } from './reasons';
import { descriptorName, objectOf, partyOf } from './resource-names';
import { judgeTasks } from './task-waits';
import { findUsedAsLocks, findUsedAsSignals } from './used-as-locks';
import { isFolded, judgeAll, judgeAlone } from './verdicts';

type WaitRows = Record<'thread' | 'stack' | 'wait' | 'evidence', Int32Array>;

export const WAIT_TABLES = TABLE_NAMES.filter((name) => 'evidence' in layoutOf(name).keys);

export function waitRowsOf(profile: Profile, name: TableName): WaitRows {
  return columnsOf(profile, name) as WaitRows;
}

/** Only a global futex has a name worth showing; the addresses of the rest would split one wait into thousands. */
function resourceOf({ evidence, resource, reading }: WaitSite): Pick<Wait, 'resource' | 'call' | 'peer' | 'party'> {
  const { reason, imposed, wordOffsets } = reading;
  const isSet = evidence.watches !== undefined && reason === 'poll';
  if (!resource || imposed || isSet || reason === 'sleep' || reason === 'child') return { resource: '' };
  if (resource.kind === 'futex') return { resource: objectOf(resource, wordOffsets).name ?? '' };
  const peer = resource.kind === 'socket' && resource.role === 'connected' ? resource.address : undefined;
  const party = resource.kind === 'socket' ? partyOf(resource) : undefined;
  return { party, resource: descriptorName(evidence.syscall, resource), call: classOfSyscall(evidence.syscall), peer };
}

function waitFinder(places: Places, lockNames: LockNames, entities: EntityBuilder): (place: Place) => number {
  const { threads } = places.profile;
  const isAtRest = (place: Place): boolean => isFolded(judgeAlone(place, threads[place.thread].name)?.verdict);
  findEarlyRequests(places, isAtRest);
  findUsedAsLocks(places, isAtRest);
  findUsedAsSignals(places);
  const judge = judgeAll(places);
  const taskJudgements = judgeTasks(places);
  const waits = new IndexMemo();
  // Most places differ from the last one with the same reading only in their thread or their stack.
  const latest = new Map<Reading, { evidence: WaitSite['evidence']; why: string; lock: number; wait: number }>();
  const describe = (place: Place): number => {
    const { reading, evidence } = place.site;
    const judgement = taskJudgements.get(place) ?? judge(place);
    const lock = lockNames.of(place.site);
    const alike = latest.get(reading);
    if (alike?.evidence === evidence && alike.why === judgement.why && alike.lock === lock) return alike.wait;
    const { reason, rule } = reading;
    const named = lock === NONE ? undefined : entities.lockAt(lock);
    const what = named ? { resource: named.name, brief: named.brief } : resourceOf(place.site);
    const wait = entities.wait(reason, what.resource, isFolded(judgement.verdict), {
      ...judgement,
      ...what,
      rule,
      lock,
    });
    latest.set(reading, { evidence, why: judgement.why, lock, wait });
    return wait;
  };
  return (place) => waits.get(place.index) ?? waits.set(place.index, describe(place));
}

/** Replaces the waits of the rows that have evidence, and the locks, holders and deadlocks that follow from them. */
export function interpret(profile: Profile): Profile {
  if (profile.evidence.length === 0) return profile;
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const places = new Places(profile);
  const lockNames = new LockNames(profile, entities);
  const waitAt = waitFinder(places, lockNames, entities);
  const statedLock = onFirstUse(profile.locks, (at) => {
    const lock = profile.locks[at];
    return entities.lock(lock.name, lock.kind, String(at), lock);
  });
  const statedWait = onFirstUse(profile.waits, (at) => {
    const wait = profile.waits[at];
    return entities.wait(wait.reason, wait.resource, wait.idle, { ...wait, lock: statedLock(wait.lock) });
  });
  const isStated = profile.waits.map((_, wait) => isForCpu(profile, wait));
  const tables = WAIT_TABLES.map((name) => {
    const rows = waitRowsOf(profile, name);
    const wait = rows.wait.map((earlier, row) => {
      const place = earlier === NONE || isStated[earlier] ? undefined : places.at(rows, row);
      return place ? waitAt(place) : statedWait(earlier);
    });
    return [name, { ...rows, wait }];
  });

  const lockTables = new LockTables(places, lockNames, builder);
  lockTables.keepStated(statedLock);
  lockTables.addWaiters();
  lockTables.addHolders();
  lockTables.addStandoffs();
  const { waits, locks, contentions, holds, deadlocks } = builder.build();
  return { ...profile, ...Object.fromEntries(tables), waits, locks, contentions, holds, deadlocks };
}

/** Turns what was worked out into what is stated. A part of a profile lacks evidence that the whole was judged by. */
export function withoutEvidence(profile: Profile): Profile {
  const tables = WAIT_TABLES.map((name) => {
    const rows = waitRowsOf(profile, name);
    return [name, { ...rows, evidence: rows.evidence.map(() => NONE) }];
  });
  const { releases, standoffs } = new ProfileBuilder().build();
  const locks = profile.locks.map((lock) => ({ ...lock, rule: '' }));
  return { ...profile, ...Object.fromEntries(tables), resources: [], evidence: [], locks, releases, standoffs };
}
