/**
 * The one table of what counts as idle; docs/waits.md lists it. A wait that matches no rule stays visible: a request
 * that waits for its database looks, to the kernel, just like a worker that waits for a request.
 */
import { STACK_UNINTERRUPTIBLE } from '../../loader/abi';
import type { WaitReason } from '../../profile/model';
import type { WaitFacts } from './facts';

export interface IdleRule {
  readonly name: string;
  readonly reasons: readonly WaitReason[];
  readonly matches: (facts: WaitFacts) => boolean;
  /** Applies only to a thread that did not run at all in the recording. */
  readonly needsParkedThread?: boolean;
}

export const PARKING: readonly WaitReason[] = ['condition', 'semaphore', 'waiting'];
const ANY_WAIT: readonly WaitReason[] = [...PARKING, 'poll', 'sleep', 'pipe', 'socket', 'signal', 'GC pause'];
/** A pool's loop is at most this many of the program's own functions from the start of its thread. */
const LOOP_DEPTH = 3;

const POOL_WORDS =
  /worker|pool|idle|dequeue|(queue|task|job|work)s?\W*_?(pop|take|get|next|wait)|(pop|take|get|next|wait)\w*(task|job|work)/i;
const REQUEST_WORDS =
  /conn|acquire|borrow|request|reply|respon|result|future|query|push|put|enqueue|submit|join|drain/i;

const WAITS_FOR_WORK = /(wait_?for|await|next)_?(new_?|next_?)?(request|command|client|work|job|task)s?$/i;

const calling =
  (pattern: RegExp) =>
  (facts: WaitFacts): boolean =>
    pattern.test(facts.calls);

function isWithin(depth: number, { ownCalls, reachesRoot, hasManagedCode }: WaitFacts): boolean {
  return reachesRoot && !hasManagedCode && ownCalls.length <= depth;
}

function servesNoRequest({ ownCalls }: WaitFacts): boolean {
  return !ownCalls.some((name) => REQUEST_WORDS.test(name));
}

function isSecondThread({ calls }: WaitFacts): boolean {
  return !/^(main|_start)$|libc_start_main/m.test(calls);
}

export const IDLE_RULES: readonly IdleRule[] = [
  { name: 'Parent', reasons: ['child'], matches: (facts) => !/^(system|pclose|do_system)$/m.test(facts.calls) },
  { name: 'Signal wait', reasons: ['signal'], matches: () => true },
  { name: 'Prompt', reasons: ['terminal'], matches: ({ syscall }) => !syscall?.startsWith('write') },
  {
    name: 'Listener',
    reasons: ['socket', ...PARKING],
    matches: ({ syscall, calls }) => /^accept/.test(syscall ?? '') || /HttpListener:(End)?GetContext$/m.test(calls),
  },
  {
    name: 'Thread loop',
    reasons: PARKING,
    matches: (facts) => isWithin(1, facts) && isSecondThread(facts) && servesNoRequest(facts),
  },
  {
    name: 'Worker pool',
    reasons: PARKING,
    matches: (facts) =>
      isWithin(LOOP_DEPTH + 2, facts) &&
      isSecondThread(facts) &&
      servesNoRequest(facts) &&
      facts.ownCalls.slice(0, 2).some((name) => POOL_WORDS.test(name)),
  },
  {
    name: 'Waiting for work',
    reasons: [...PARKING, 'socket', 'pipe', 'poll'],
    matches: ({ ownCalls }) => ownCalls.slice(0, LOOP_DEPTH).some((name) => WAITS_FOR_WORK.test(name)),
  },
  {
    name: 'Parked thread',
    reasons: PARKING,
    matches: (facts) => isWithin(LOOP_DEPTH, facts) && isSecondThread(facts) && servesNoRequest(facts),
    needsParkedThread: true,
  },
  {
    name: 'Shallow event loop',
    reasons: ['poll'],
    matches: (facts) =>
      isWithin(LOOP_DEPTH, facts) && /^epoll|^io_uring/.test(facts.syscall ?? '') && servesNoRequest(facts),
  },
  {
    name: 'Known event loop',
    reasons: ['poll'],
    matches: (facts) =>
      /^(uv__io_poll|uv_run|aeMain|aeProcessEvents|event_base_loop|ev_run|g_main_loop_run|ngx_process_events_and_timers|sd_event_wait|runtime\.netpoll|select_epoll_poll\w*|mio::.*[pP]oll|tokio::runtime::.*park\w*|boost::asio::detail::epoll_reactor::run|Java_sun_nio_ch_EPoll_wait|Java_io_netty_channel_epoll_\w+)$/m.test(
        facts.calls,
      ) && !/SyncProcessRunner/.test(facts.calls),
  },
  {
    name: 'Kernel threads',
    reasons: ['kernel'],
    matches: ({ stack, kernelCalls }) =>
      /^(kthread|io_wq_worker)$/m.test(kernelCalls) && !(stack.flags & STACK_UNINTERRUPTIBLE),
  },
  { name: 'make', reasons: ['poll', 'pipe'], matches: ({ modules }) => /^g?make$/m.test(modules) },
  {
    name: 'Runtime pools',
    reasons: ANY_WAIT,
    matches: calling(
      /TaskQueue(<.*>)?::BlockingPop|^uv_cond_wait\nworker$|StartIoThreadMain$|^runtime\.(stopm|sysmon|templateThread|notetsleepg|stoplockedm)$|^tokio::runtime::.*(park\w*|blocking::pool::Inner::run)$|^rayon_core::sleep::|^background_thread_entry$/m,
    ),
  },
  {
    name: 'JVM threads',
    reasons: ANY_WAIT,
    matches: ({ modules, calls }) =>
      /^libjvm\.so$/m.test(modules) &&
      (!/^JavaCalls::call/m.test(calls) ||
        /^JVM_WaitForReferencePendingList$|ThreadPoolExecutor\.getTask|ForkJoinPool\.awaitWork|ReferenceQueue\.remove/m.test(
          calls,
        )),
  },
  {
    name: 'Mono threads',
    reasons: ANY_WAIT,
    matches: ({ modules, hasManagedCode, reachesRoot, calls }) =>
      /^(lib)?mono/m.test(modules) &&
      ((reachesRoot && !hasManagedCode) || /Timer.Scheduler[:_]+SchedulerThread/.test(calls)),
  },
  {
    name: 'PostgreSQL',
    reasons: ['poll', 'sleep'],
    matches: calling(
      /^(secure_read$|WaitLatch(OrSocket)?\n\w+Main$|_*select\n(.*\n)?PostmasterMain$|WaitEventSetWait\n(.*\n)?(Postmaster|SysLogger|PgArchiver)Main$)/m,
    ),
  },
];

/** Threads that a runtime keeps for itself and runs managed code on, so that their stacks say nothing. */
const RUNTIME_THREAD = /^(Finalizer|Reference Handl|Common-Cleaner|Signal Dispatch|Timer-Scheduler|process reaper)/;

export type Idleness = 'idle' | 'idle if parked' | 'busy';

export function idlenessOf(facts: WaitFacts, reason: WaitReason): Idleness {
  const rules = IDLE_RULES.filter((rule) => rule.reasons.includes(reason) && rule.matches(facts));
  if (rules.length === 0) return 'busy';
  return rules.every((rule) => rule.needsParkedThread) ? 'idle if parked' : 'idle';
}

export function isRuntimeThread(threadName: string): boolean {
  return RUNTIME_THREAD.test(threadName);
}
