import {
  FUTEX_ZERO,
  RESOURCE_DEVICE,
  RESOURCE_FILE,
  RESOURCE_PIPE,
  RESOURCE_SOCKET,
  STACK_HAS_TIMEOUT,
  STACK_STOPPED,
  STACK_UNINTERRUPTIBLE,
  STACK_WAITS_FOR_IO,
} from '../../loader/abi';
import type { WaitReason } from '../../profile/model';
import { MONO_FILE, type WaitFacts } from './facts';
import type { SyscallName } from './syscalls';

/** FUTEX_WAIT_BITSET on the real-time clock, as glibc waits on a semaphore or, when not private, for a thread's end. */
const FUTEX_WAIT_REALTIME = 9 | 256;
const FUTEX_PRIVATE = 128;
const TERMINAL_MAJORS = [4, 5, 136, 137, 138, 139, 140, 141, 142, 143];
const MINOR_BITS = 20;

const SYSCALLS: Partial<Record<WaitReason, readonly SyscallName[]>> = {
  sleep: ['nanosleep', 'clock_nanosleep'],
  poll: ['poll', 'ppoll', 'select', 'pselect', 'epoll_wait', 'epoll_pwait', 'epoll_pwait2', 'io_uring_enter'],
  child: ['wait4', 'waitid', 'vfork', 'clone', 'clone3'],
  signal: ['pause', 'sigsuspend', 'sigtimedwait'],
  semaphore: ['semop', 'semtimedop'],
  disk: ['sync', 'msync', 'io_getevents', 'io_pgetevents'],
  waiting: ['futex_waitv', 'futex_wait'],
};

const GC_PAUSE =
  /mono_threads_(state_poll|enter_gc_unsafe|exit_gc_safe)|mono_thread_info_wait_for_resume|sgen_(stop_world|perform_collection)|mono_gc_(collect|alloc_)|GC[:_](Internal)?Collect|^Safepoint(Synchronize::block|Mechanism::process)|^VMThread::(execute|wait_until_executed)/m;
const RUNTIME_SLEEP = /^(JVM_Sleep\w*|pg_usleep|time_sleep)$|Thread[:_]SleepInternal/m;

/** Mono stops a thread that is in native code by a signal, whose handler then waits for another. */
function isPausedByMono({ syscall, modules, calls, hasManagedCode }: WaitFacts): boolean {
  const isMono = MONO_FILE.test(modules) || hasManagedCode;
  return isMono && syscall === 'sigsuspend' && !/^(JVM_|Java_)/m.test(calls);
}

function futexReason({ stack, innermost, modules }: WaitFacts): WaitReason {
  if (/pthread_\w*join|std::thread::join|Thread::join/.test(innermost)) return 'child';
  if (/pthread_cond_|condition_variable::|Condvar::wait/.test(innermost)) return 'condition';
  if (/^_*(new_)?sem_(timed|clock)?wait/m.test(innermost)) return 'semaphore';
  // glibc exports no name that would be on these two stacks.
  if (!/^libc[.-]/.test(modules) || /^syscall$|pthread_/m.test(innermost)) return 'waiting';
  if ((stack.futexOperation & ~FUTEX_PRIVATE) !== FUTEX_WAIT_REALTIME) return 'waiting';
  if (stack.futexValue === FUTEX_ZERO) return 'semaphore';
  return stack.futexOperation & FUTEX_PRIVATE || stack.flags & STACK_HAS_TIMEOUT ? 'waiting' : 'child';
}

function descriptorReason({ resource }: WaitFacts): WaitReason | undefined {
  if (resource?.kind === RESOURCE_SOCKET) return 'socket';
  if (resource?.kind === RESOURCE_PIPE) return 'pipe';
  if (resource?.kind === RESOURCE_DEVICE && TERMINAL_MAJORS.includes(resource.device >>> MINOR_BITS)) return 'terminal';
  if (resource?.kind !== RESOURCE_FILE) return undefined;
  // An eventfd, a timerfd and their kind.
  if (/^\[.*\]$|^inotify$/.test(resource.path)) return 'poll';
  return /^\/(proc|sys)\//.test(resource.path) ? 'kernel' : 'disk';
}

/** Whether the wait is the work of something else than the call that the thread is in, even one that takes a lock. */
export function imposedReason(facts: WaitFacts): WaitReason | undefined {
  const { stack, kernelCalls, calls, syscall } = facts;
  if (stack.flags & STACK_STOPPED || /^(do_signal_stop|ptrace_stop|do_freezer_trap)$/m.test(kernelCalls))
    return 'stopped';
  if (/exc_page_fault$/m.test(kernelCalls)) return 'page fault';
  if (isPausedByMono(facts) || (syscall === 'futex' && GC_PAUSE.test(calls))) return 'GC pause';
  return undefined;
}

/** Why a thread that waits for no lock is blocked. */
export function ordinaryReason(facts: WaitFacts): WaitReason {
  const { stack, syscall, kernelCalls } = facts;
  if (RUNTIME_SLEEP.test(facts.calls)) return 'sleep';
  if (syscall === 'futex') return futexReason(facts);
  const byDescriptor = descriptorReason(facts);
  if (byDescriptor) return byDescriptor;
  if (stack.flags & STACK_WAITS_FOR_IO) return 'disk';
  // A call that makes a task waits for it only as vfork does, once it is made.
  if (/^copy_process$/m.test(kernelCalls)) return 'kernel';
  if (syscall === 'restart_syscall') return /poll/.test(kernelCalls) ? 'poll' : 'sleep';
  const bySyscall = Object.entries(SYSCALLS).find(([, names]) => syscall && names.includes(syscall));
  if (bySyscall) return bySyscall[0] as WaitReason;
  if (/^(fifo_open|wait_for_partner)$/m.test(kernelCalls)) return 'pipe';
  if (/^(jbd2_|ext4_|xfs_|xlog_|btrfs_|nfs_|fuse_)/m.test(kernelCalls)) return 'disk';
  return stack.flags & STACK_UNINTERRUPTIBLE || kernelCalls ? 'kernel' : 'unknown';
}
