/**
 * The one table of what counts as idle; docs/waits.md lists it. A wait that matches no rule stays visible: a request
 * that waits for its database looks, to the kernel, just like a worker that waits for a request.
 */
import { STACK_UNINTERRUPTIBLE } from '../../loader/abi';
import type { WaitReason } from '../../profile/model';
import { MONO_FILE, type WaitFacts } from './facts';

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
  /worker|thread_?pool|pool_?(thread|loop|main)|idle|dequeue|(queue|task|job|work)s?\W*_?(pop|take|get|next|wait)|(pop|take|get|next|wait)\w*(task|job|work)/i;
const REQUEST_WORDS =
  /conn|pool_?get|acquire|borrow|request|reply|respon|result|future|query|push|put|enqueue|submit|join|drain/i;

const WAITS_FOR_WORK = /(wait_?for|await|next)_?(new_?|next_?)?(request|command|client|work|job|task)s?$/i;

const POLLER =
  /^(uv__io_poll|aeApiPoll|epoll_dispatch|ngx_epoll_process_events|g_main_context_poll\w*|sd_event_wait|runtime\.netpoll|select_epoll_poll\w*|mio::.*|boost::asio::detail::epoll_reactor::run|Java_sun_nio_ch_EPoll_wait|Java_io_netty_channel_epoll_\w+)$/;
/** In a stripped file, the poller that these call has no name. */
const LOOP =
  /^(uv_run|aeMain|aeProcessEvents|event_base_loop|ev_run|g_main_(loop_run|context_iteration)|ngx_process_events_and_timers)$/;
const PARKED_IN_RUNTIME =
  /TaskQueue(<.*>)?::BlockingPop|^runtime\.(stopm|sysmon|templateThread|notetsleepg|stoplockedm)$|^tokio::runtime::scheduler::.*park\w*$|^rayon_core::sleep::|^background_thread_entry$|StartIoThreadMain$/;

const calling =
  (pattern: RegExp) =>
  (facts: WaitFacts): boolean =>
    pattern.test(facts.calls);

function isWithin(depth: number, { ownCalls, reachesRoot, hasManagedCode }: WaitFacts): boolean {
  return reachesRoot && !hasManagedCode && ownCalls.length <= depth;
}

function servesNoRequest({ ownCalls, libraryCalls }: WaitFacts): boolean {
  return !/barrier|once|future|latch/.test(libraryCalls) && !ownCalls.some((name) => REQUEST_WORDS.test(name));
}

/** `system` and `pclose` leave no frame of their own, and what `system` jumps to has a name only with debug symbols. */
function runsShellCommand({ libraryCalls }: WaitFacts): boolean {
  return /system$|fclose|proc_close|^_*(wait4|waitpid)\nlibc.*\+0x/m.test(libraryCalls);
}

/** A loop's own wait, as against that of a handler which the loop has called. */
function waitsIn(pattern: RegExp, { ownCalls }: WaitFacts, depth = LOOP_DEPTH): boolean {
  return ownCalls.slice(0, depth).some((name) => pattern.test(name));
}

function isSecondThread({ calls }: WaitFacts): boolean {
  return !/^(main|_start)$|libc_start_main/m.test(calls);
}

export const IDLE_RULES: readonly IdleRule[] = [
  { name: 'Parent', reasons: ['child'], matches: (facts) => !runsShellCommand(facts) },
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
      waitsIn(POOL_WORDS, facts, 2),
  },
  {
    name: 'Waiting for work',
    reasons: [...PARKING, 'socket', 'pipe', 'poll'],
    matches: (facts) => waitsIn(WAITS_FOR_WORK, facts),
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
    matches: (facts) => (waitsIn(POLLER, facts) || waitsIn(LOOP, facts, 2)) && !/SyncProcessRunner/.test(facts.calls),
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
    matches: (facts) =>
      waitsIn(PARKED_IN_RUNTIME, facts, 2 * LOOP_DEPTH) ||
      waitsIn(/^tokio::runtime::blocking::pool::Inner::run$/, facts, 1) ||
      /^uv_cond_wait\nworker$/m.test(facts.calls),
  },
  {
    name: 'JVM threads',
    reasons: ANY_WAIT,
    matches: ({ modules, calls, reachesRoot }) =>
      /^libjvm\.so$/m.test(modules) &&
      ((reachesRoot && !/^JavaCalls::call/m.test(calls)) ||
        /^JVM_WaitForReferencePendingList$|ThreadPoolExecutor\.getTask|ForkJoinPool\.awaitWork|ReferenceQueue\.remove/m.test(
          calls,
        )),
  },
  {
    name: 'Mono threads',
    reasons: ANY_WAIT,
    matches: ({ modules, hasManagedCode, reachesRoot, calls }) =>
      MONO_FILE.test(modules) &&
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
