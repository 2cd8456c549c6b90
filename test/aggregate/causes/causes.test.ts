import { expect, it } from 'vitest';
import { waitGraph } from '../../../src/aggregate/causes/wait-graph';
import { findingsOf } from '../../../src/aggregate/findings/findings';
import { filterProfile } from '../../../src/aggregate/tables/filter';
import { MEASURED, type Profile } from '../../../src/profile/model';
import { futexOf, interpreted, socket } from '../../support/evidence';
import { type Entry, profileOf } from '../../support/profiles';

const findings = (profile: Profile) => findingsOf(filterProfile(profile, { idle: false }));
const stage = (name: string) => ({ process: name, thread: name, stack: 'main' });
const waitsFor = (name: string, other: string): Entry => ({
  ...stage(name),
  ms: 980,
  wait: 'pipe',
  waker: stage(other),
});
const pipeline = (gzipMs: number): Entry[] => [
  waitsFor('cat', 'gzip'),
  waitsFor('sha256sum', 'gzip'),
  waitsFor('wc', 'sha256sum'),
  { ...stage('gzip'), stack: 'main;deflate', ms: gzipMs },
  { ...stage('gzip'), stack: 'main;rest', ms: 1000 - gzipMs, wait: 'sleep' },
];

it('gives a pipeline one finding, for the stage that the others wait for', () => {
  const profile = profileOf(pipeline(990));
  expect(findings(profile).map(({ text }) => text)).toEqual([
    '3 processes (cat, sha256sum and wc) waited 2.94 s in all for gzip, which was running flat out in deflate.',
  ]);
  const { nodes, edges, causes } = waitGraph(profile);
  expect(edges.map(({ from, to }) => `${nodes[from].who} > ${nodes[to].who}`).sort()).toEqual([
    'cat > gzip',
    'sha256sum > gzip',
    'wc > sha256sum',
  ]);
  expect(nodes[causes[0].end]).toMatchObject({ who: 'gzip', state: 'running' });
});

it('says nothing of what a waker did meanwhile when its totals allow either of two things', () => {
  const short = pipeline(500).map((entry) => (entry.waker ? { ...entry, ms: 400 } : entry));
  expect(
    findings(profileOf(short))
      .map(({ text }) => text)
      .join(),
  ).not.toMatch(/gzip, which/);
});

it('follows a lock to a holder that waits for its client', () => {
  const waker = { thread: 'session/2', stack: 'serve;commit' };
  const profile = interpreted([
    { thread: 'session/1', stack: 'serve;update', ms: 900, seen: futexOf('row', {}, ['in request']), waker },
    { thread: 'session/1', stack: 'serve', ms: 100, seen: { syscall: 'read', on: socket('accepted') } },
    { thread: 'session/2', stack: 'serve', ms: 1000, seen: { syscall: 'read', on: socket('accepted') } },
  ]);
  expect(findings(profile)).toMatchObject([
    { kind: 'lock', text: expect.stringMatching(/released by commit.* waiting for its client/) },
  ]);
});

it.each([
  [3, false],
  [200, true],
])('with %i ms of waiting for a thread that only sleeps, tells of that thread: %s', (ms, isTold) => {
  const sleeper = { thread: 'metrics', stack: 'report' };
  const profile = profileOf([
    { stack: 'main;compute', ms: 1000 - ms },
    { stack: 'main;finish', ms, wait: 'pipe', waker: sleeper },
    { ...sleeper, ms: 1000, wait: 'sleep' },
  ]);
  expect(findings(profile).some(({ text }) => text.includes('metrics'))).toBe(isTold);
});

it('says only that a server is idle, whatever its other threads wait for', () => {
  const profile = interpreted([
    { stack: 'serve', ms: 1000, seen: { syscall: 'accept', on: socket('listening') } },
    { thread: 'replica', stack: 'follow', ms: 1000, seen: { syscall: 'read', on: socket('connected') } },
    { thread: 'timer', stack: 'tick', ms: 1000, count: 10, seen: { syscall: 'nanosleep' } },
  ]);
  expect(findings(profile)).toMatchObject([{ kind: 'idle' }]);
});

it.each([
  ['deadlock', futexOf('second')],
  ['stuck', { syscall: 'read', on: socket('connected') }],
  ['wait', futexOf('second', {}, ['timed'])],
])('finds a %s where no thread runs', (kind, seen) => {
  const profile = interpreted([
    { thread: 'left', stack: 'pay', ms: 1000, seen: futexOf('first') },
    { thread: 'right', stack: 'refund', ms: 1000, seen },
  ]);
  const measured = { ...profile, samples: { ...profile.samples, basis: profile.samples.basis.map(() => MEASURED) } };
  expect(findings(measured)[0].kind).toBe(kind);
});

it('says that it cannot see the functions of an interpreter that is not read', () => {
  const profile = profileOf([
    { stack: 'main@ruby;vm_exec@libruby-3.1.so.3.1', ms: 900 },
    { stack: 'main@ruby;rb_thread_sleep@libruby-3.1.so.3.1', ms: 100, wait: 'sleep' },
  ]);
  expect(findings(profile).at(-1)).toMatchObject({
    kind: 'unseen',
    text: expect.stringContaining("Ruby's own functions"),
  });
});

it('does not call a server idle whose pool sleeps or calls a peer for each job, though no request was followed', () => {
  for (const seen of [{ syscall: 'nanosleep' }, { syscall: 'read', on: socket('connected') }]) {
    const entries = [
      { stack: 'serve', ms: 1000, count: 20, seen: { syscall: 'accept', on: socket('listening') } },
      { thread: 'pool', stack: 'take', ms: 200, count: 20, seen: futexOf('jobs') },
      { thread: 'pool', stack: 'look_up', ms: 800, count: 20, seen },
    ];
    expect(findings(interpreted(entries, { hasLocks: false }))[0].text).toContain('in look_up');
  }
});

it('puts where a busy thread runs before the helper that waits for it', () => {
  const profile = profileOf([
    { stack: 'main;parse', ms: 1000 },
    { thread: 'logger', stack: 'drain', ms: 990, wait: 'condition', waker: { stack: 'main;log' } },
  ]);
  expect(findings(profile).map(({ kind }) => kind)).toEqual(['hot function', 'bottleneck']);
});

it('suspects a deadlock where two locks that name no owner are never released, while another thread goes on', () => {
  const onFile = (id: number) => ({ syscall: 'flock', on: { kind: 'file', id, path: `/run/${id}` } as const });
  const judge = (secondFile: number) => {
    const profile = interpreted([
      { thread: 'left', stack: 'pay', ms: 1000, seen: onFile(1) },
      { thread: 'right', stack: 'refund', ms: 1000, seen: onFile(secondFile) },
      { stack: 'tick', ms: 1000, count: 10, seen: { syscall: 'nanosleep' } },
    ]);
    return findings({ ...profile, samples: { ...profile.samples, basis: profile.samples.basis.map(() => MEASURED) } });
  };
  expect(judge(2)).toMatchObject([{ kind: 'stuck', text: expect.stringMatching(/^Probably a deadlock.*1.*2/) }]);
  expect(judge(1)).toMatchObject([{ kind: 'lock' }]);
});

it('names the holder of a spin lock only if no other thread could be it', () => {
  const entries: Entry[] = [
    { thread: 'reader', stack: 'look_up;pthread_spin_lock@libc.so.6', ms: 800 },
    { thread: 'reader', stack: 'look_up', ms: 200, count: 20, wait: 'sleep' },
    { thread: 'loader', stack: 'reload', ms: 1000, count: 20, wait: 'sleep' },
    { thread: 'watcher', stack: 'watch', ms: 1000, wait: 'pipe' },
  ];
  expect(findings(profileOf(entries))[0].text).toMatch(/Only loader could .* asleep in reload\.$/);
  const rival: Entry = { thread: 'saver', stack: 'save', ms: 1000, count: 20, wait: 'sleep' };
  expect(findings(profileOf([...entries, rival]))[0].text).toMatch(/spin lock in look_up\.$/);
});

it('calls a program idle that only waits for input, and says where', () => {
  const profile = interpreted([
    { ...stage('tail'), ms: 1000, seen: { syscall: 'poll', watches: ['events'] } },
    { ...stage('grep'), ms: 1000, seen: { syscall: 'read', on: { kind: 'pipe', id: 1 } } },
  ]);
  expect(findings(profile)).toMatchObject([{ kind: 'idle', text: expect.stringMatching(/tail is.*grep is.*pipe/) }]);
});
