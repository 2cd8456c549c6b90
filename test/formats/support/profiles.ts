import fc from 'fast-check';
import { ProfileBuilder } from '../../../src/profile/builder';
import { BLOCKED, NONE, type Profile, RUNNABLE, RUNNING } from '../../../src/profile/model';
import { stackLabels } from '../../../src/profile/stacks';

export const SEEDED = { seed: 20_240_607, numRuns: 40 };
export const MS = 1e6;

/** A thread's name, its stack (`main;inlined_[i];read;schedule_[k]`), a state and a length in milliseconds. */
export type Step = readonly [thread: string, stack: string | string[], state: number, ms: number, waker?: string];

/** A wall-time recording in which each thread takes its steps one after another, from time 0. */
export function recordingOf(steps: readonly Step[], { timeline = true, startEpochMs = 1_700_000_000_000 } = {}) {
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const ticks = builder.metric('samples', 'count');
  const [cpu, offCpu, wall] = ['cpu', 'off_cpu', 'wall'].map((name) => builder.metric(name, 'nanoseconds'));
  const app = entities.module('/srv/my app/server', 'abcdef01');
  const container = entities.container({ id: 'c0ffee', name: 'web', runtime: 'docker' });
  const names = [...new Set(steps.map(([name]) => name))];
  const threadOf = (name: string) =>
    entities.thread({ pid: 100, tid: 100 + names.indexOf(name), name, processName: 'server', container });
  const clocks = new Map<string, number>();
  for (const [name, path, state, ms, waker] of steps) {
    let stack = NONE;
    for (const [depth, label] of (typeof path === 'string' ? path.split(';') : path).entries()) {
      const details = label.endsWith('_[k]') ? { kind: 'kernel' as const } : { module: app, sourceFile: 'server.c' };
      const func = entities.func(label.replace(/_\[[ki]\]$/, ''), details);
      stack = entities.stack(stack, entities.frame(func, 10 + depth, 0x1000 + 16 * func, label.endsWith('_[i]')));
    }
    const owner = { thread: threadOf(name), stack, window: 0 };
    const ns = Math.round(ms * MS);
    const blockedOn = waker ? entities.wait('lock', 'cache_lock') : entities.wait('socket', 'read tcp 10.0.0.1:5432');
    const wait = state === RUNNING ? NONE : state === RUNNABLE ? entities.wait('run queue') : blockedOn;
    const row = builder.sample(owner, state, wait);
    builder.addValue(row, state === RUNNING ? cpu : offCpu, ns);
    builder.addValue(row, wall, ns);
    if (state === RUNNING) builder.addValue(row, ticks, Math.round(ms));
    else builder.addLatency(owner, wait, 20, 1, ns);
    const wakerThread = waker ? threadOf(waker) : NONE;
    if (waker) {
      const lock = entities.lock('cache_lock', 'mutex');
      builder.addWakeup(owner, wait, wakerThread, stack, ns, 1);
      builder.addContention(owner, lock, 20, 1, ns, ns);
      builder.addHold({ ...owner, thread: wakerThread }, lock, ns);
    }
    const startNs = clocks.get(name) ?? 0;
    clocks.set(name, startNs + ns);
    if (timeline) builder.addInterval({ ...owner, state, wait, wakerThread, startNs, durationNs: ns });
  }
  const durationNs = Math.max(0, ...clocks.values());
  return builder.build({ title: 'pid 100 (server)', startEpochMs, durationNs, hasOffCpu: true, hasLocks: true });
}

/** Two threads for one second each. */
export const SERVICE: readonly Step[] = [
  ['server', 'main;handle;parse_[i];scan', RUNNING, 10],
  ['server', 'main;handle;query;read;schedule_[k]', BLOCKED, 900],
  ['server', 'main;handle;render', RUNNING, 90],
  ['Worker 1', 'start;work;lock;futex_wait_[k]', BLOCKED, 950, 'server'],
  ['Worker 1', 'start;work;lock;futex_wait_[k]', RUNNABLE, 20],
  ['Worker 1', 'start;work;work;compress', RUNNING, 30],
];

export const HOSTILE_NAMES = [
  '</script><script>globalThis.hacked=1</script>',
  '"><img src=x onerror="globalThis.hacked=1">',
  ']]>&amp;<!-- $& \\" \\N {x|y}',
  'new\nline\x1b[31m\0\uffff',
  '(wrapper managed-to-native) P:Work (int,string[])',
  'a;b operator->',
];

export function arbitraryRecording(name = fc.constantFrom('a', 'bb', 'c d', 'e_[k]', 'f_[i]', 'é')) {
  const step = fc.tuple(
    fc.constantFrom('main', 'worker', 'io'),
    fc.array(name, { minLength: 1, maxLength: 6 }),
    fc.constantFrom(RUNNING, RUNNABLE, BLOCKED),
    fc.integer({ min: 1, max: 50 }),
    fc.constantFrom(undefined, 'main'),
  );
  return fc
    .tuple(fc.array(step, { minLength: 1, maxLength: 20 }), fc.integer({ min: 1e12, max: 1e12 + 5000 }))
    .map(([steps, startEpochMs]) => recordingOf(steps, { startEpochMs }));
}

/** A metric by `thread;root;...;leaf`, worked out apart from the writers. */
export function stackTotals(profile: Profile, metric = profile.defaultMetric): Record<string, number> {
  const values = profile.samples.values[profile.metrics.findIndex(({ name }) => name === metric)];
  const totals = new Map<string, number>();
  values.forEach((value, row) => {
    const { name } = profile.threads[profile.samples.thread[row]];
    const key = [...(name ? [name] : []), ...stackLabels(profile, profile.samples.stack[row])].join(';');
    if (value !== 0) totals.set(key, (totals.get(key) ?? 0) + value);
  });
  return Object.fromEntries(totals);
}

export function sum(values: Iterable<number>): number {
  return [...values].reduce((a, b) => a + b, 0);
}
