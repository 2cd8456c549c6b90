/** Tells a wait for a lock from other waits. No futex signature is safe by itself, so frames are read along with it. */
import { FUTEX_TWO, FUTEX_WAITERS_AND_OWNER, STACK_HAS_TIMEOUT } from '../../loader/abi';
import type { WaitFacts } from './facts';

const FUTEX_COMMAND_MASK = 127;
const FUTEX_WAIT = 0;
const FUTEX_LOCK_PI = [6, 13];

export interface LockRule {
  readonly kind: string;
  readonly matches: (facts: WaitFacts) => boolean;
  /**
   * What tells one such lock from another: the futex or file that is waited on, or, where that belongs to the thread
   * and not to the lock, the function that asked for it. A `name` is for a lock of which a process has one.
   */
  readonly identity: 'address' | 'caller' | { readonly name: string };
  /** How far before the aligned futex word the lock starts. Without it, the lock starts at the word itself. */
  readonly wordOffset?: number;
  /** Its owner's tid can be read, so a deadlock can be found. */
  readonly hasOwnerField?: boolean;
}

const calling =
  (pattern: RegExp) =>
  (facts: WaitFacts): boolean =>
    pattern.test(facts.calls);
const inFutex =
  (pattern: RegExp, part: 'calls' | 'innermost' = 'innermost') =>
  (facts: WaitFacts): boolean =>
    facts.syscall === 'futex' && pattern.test(facts[part]);

function isLibcLock(facts: WaitFacts, callers: RegExp): boolean {
  return isGlibcMutex(facts) && /^__lll_lock_wait_private$/m.test(facts.innermost) && callers.test(facts.libraryCalls);
}

/** Without debug symbols a timed, robust or PI mutex has no name, and taking a mutex back looks like a condition. */
function isGlibcMutex({ syscall, stack, innermost, modules }: WaitFacts): boolean {
  if (syscall !== 'futex') return false;
  const command = stack.futexOperation & FUTEX_COMMAND_MASK;
  if (FUTEX_LOCK_PI.includes(command)) return true;
  const isGlibc =
    /^lib(c\.so\.6|c-2|pthread)/.test(modules) || /^_*(lll_lock_wait|pthread_mutex_|futex_abs)/m.test(innermost);
  if (!isGlibc || /^syscall$/m.test(innermost) || /pthread_(barrier|once)|pthread_\w*join/.test(innermost))
    return false;
  if (stack.futexValue !== FUTEX_TWO && stack.futexValue !== FUTEX_WAITERS_AND_OWNER) return false;
  if (command === FUTEX_WAIT) return true;
  return (stack.flags & STACK_HAS_TIMEOUT) !== 0 && !/pthread_cond_|sem_/.test(innermost);
}

/** The first that matches decides. A runtime's frames overrule the C library's, so its rules come first. */
const LOCK_RULES: readonly LockRule[] = [
  {
    kind: 'PostgreSQL row lock',
    matches: calling(/^ProcSleep$[\s\S]*^(XactLockTableWait|LockTuple|MultiXactIdWait)$/m),
    identity: 'caller',
  },
  { kind: 'PostgreSQL lock', matches: calling(/^ProcSleep$/m), identity: 'caller' },
  {
    kind: 'PostgreSQL LWLock',
    matches: inFutex(/^PGSemaphoreLock\nLWLock(Acquire|WaitForVar)/m, 'calls'),
    identity: 'caller',
  },
  {
    kind: 'GIL',
    matches: inFutex(
      /^(take_gil|_*pthread_cond_timedwait\w*\n(.*\+0x.*\n)?(_?PyEval_(RestoreThread|AcquireThread|EvalFrameDefault)|_Py_HandlePending))$/m,
      'calls',
    ),
    identity: { name: 'GIL' },
  },
  {
    kind: 'monitor',
    matches: inFutex(/mono_monitor_(try_)?enter|Monitor[:_](try_enter|TryEnter|Enter|ReliableEnter)/, 'calls'),
    identity: 'address',
    wordOffset: 0,
  },
  { kind: 'monitor', matches: inFutex(/^ObjectMonitor::(EnterI|ReenterI|enter)/m, 'calls'), identity: 'caller' },
  {
    kind: 'Java lock',
    matches: inFutex(/locks\.Reentrant(ReadWrite)?Lock(\$\w+)?\.lock/, 'calls'),
    identity: 'caller',
  },
  { kind: 'mutex', matches: inFutex(/Mutex::lock_contended/), identity: 'address' },
  { kind: 'rwlock', matches: inFutex(/RwLock::(read|write)_contended/), identity: 'address', wordOffset: 0 },
  { kind: 'mutex', matches: inFutex(/^parking_lot::raw_(mutex|rwlock)::.*_slow$/m, 'calls'), identity: 'caller' },
  { kind: 'static initializer', matches: inFutex(/^__cxa_guard_acquire$/m), identity: 'address' },
  { kind: 'rwlock', matches: inFutex(/pthread_rwlock_\w*(rd|wr)lock/), identity: 'address', wordOffset: 8 },
  {
    kind: 'malloc',
    matches: (facts) => isLibcLock(facts, /(alloc|free|memalign|arena_get2)$/m),
    identity: { name: 'malloc arena' },
  },
  {
    kind: 'stdio',
    matches: (facts) => isLibcLock(facts, /_IO_|printf|^_*(f?puts|f?putc|f?getc|fgets|fwrite|fread|fflush|flockfile)/m),
    identity: 'address',
  },
  { kind: 'libc lock', matches: (facts) => isLibcLock(facts, /./), identity: 'address' },
  { kind: 'mutex', matches: isGlibcMutex, identity: 'address', hasOwnerField: true },
  // musl
  { kind: 'mutex', matches: inFutex(/pthread_mutex_(timed)?lock$/m), identity: 'address', wordOffset: 0 },
  { kind: 'flock', matches: (facts) => facts.syscall === 'flock', identity: 'address' },
  {
    kind: 'fcntl',
    matches: (facts) => facts.syscall === 'fcntl' && /setlk|lock_file_wait|^do_fcntl$/m.test(facts.kernelCalls),
    identity: 'address',
  },
];

export function lockRuleFor(facts: WaitFacts): LockRule | undefined {
  return LOCK_RULES.find((rule) => rule.matches(facts));
}
