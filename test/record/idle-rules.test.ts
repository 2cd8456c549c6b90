import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { IDLE_RULES, idlenessOf } from '../../src/record/waits/idle-rules';
import { ROOT } from '../support/programs';

/** Own functions, leaf first, in a thread other than the main one. */
function factsOf(ownCalls: string[], syscall = 'futex') {
  const calls = [...ownCalls, 'start_thread', 'clone3'].join('\n');
  return {
    ownCalls,
    calls,
    libraryCalls: '',
    syscall,
    modules: 'libc.so.6\napp',
    reachesRoot: true,
    hasManagedCode: false,
  };
}

it('documents every rule, and no other', () => {
  const section = readFileSync(join(ROOT, 'docs/waits.md'), 'utf8').split('## Idle time')[1].split('\n## ')[0];
  const documented = [...section.matchAll(/^\| ([^|]+) \|/gm)].map(([, name]) => name).slice(1);
  expect(documented).toEqual(IDLE_RULES.map(({ name }) => name));
});

it.each([
  ['idle', 'condition', ['queue_pop', 'worker_main']],
  ['idle if parked', 'condition', ['doze', 'run']],
  ['busy', 'condition', ['acquire_connection', 'worker_main']],
  ['busy', 'condition', ['flush', 'commit', 'save', 'run']],
  ['busy', 'condition', ['db_pool_get', 'handle_order', 'worker']],
  ['busy', 'socket', ['load_user', 'tokio::runtime::blocking::pool::Inner::run']],
  ['idle', 'condition', ['tokio::runtime::blocking::pool::Inner::run', 'spawn', 'start']],
  ['busy', 'poll', ['multi_wait', 'curl_easy_perform', 'on_request', 'uv__io_poll', 'uv_run']],
  ['busy', 'sleep', ['worker_main']],
  ['busy', 'socket', ['worker_main']],
])('says %s of a %s wait in %j', (idleness, reason, ownCalls) => {
  expect(idlenessOf(factsOf(ownCalls), reason)).toBe(idleness);
});

it("keeps Node's synchronous child processes visible, although they wait in an event loop", () => {
  const loop = ['uv__io_poll', 'uv_run'];
  expect(idlenessOf(factsOf([...loop, 'node::SpinEventLoop', 'node::Start'], 'epoll_pwait'), 'poll')).toBe('idle');
  expect(idlenessOf(factsOf([...loop, 'node::SyncProcessRunner::Run', 'spawn'], 'epoll_pwait'), 'poll')).toBe('busy');
});

it.each([
  ['a cut Java stack', { modules: 'libc.so.6\nlibjvm.so', reachesRoot: false }, 'condition'],
  ['a program whose name only starts like Mono', { modules: 'libc.so.6\nmonolith' }, 'socket'],
  ['a barrier', { libraryCalls: 'pthread_barrier_wait', ownCalls: ['step'] }, 'waiting'],
  ['system() without debug symbols', { libraryCalls: 'wait4\nlibc.so.6+0x4c010' }, 'child'],
])('keeps %s visible', (_, facts, reason) => {
  expect(idlenessOf({ ...factsOf(['a', 'b', 'c', 'd']), ...facts }, reason)).toBe('busy');
});
