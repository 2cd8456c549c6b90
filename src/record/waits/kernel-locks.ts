/** The flags of the tracepoint `contention_begin`. */
const SPIN = 1;
const READ = 2;
const WRITE = 4;
const REAL_TIME = 8;
const PER_CPU = 16;
const MUTEX = 32;

const LOCKING_FUNCTION =
  /^(_*(raw_|native_|pv_|rt_|percpu_)*(queued_)?(spin|read|write|mutex|rwsem|rwbase|rtlock)_\w*(lock|slowpath)\w*|_*(percpu_)?down(_\w+)?|mmap_(read|write)_lock\w*|_*(task_rq_lock|(raw_spin_)?rq_lock\w*)|trace_contention\w+)$/;

export function kernelLockKind(flags: number): string {
  if (flags & (MUTEX | REAL_TIME)) return 'kernel mutex';
  if (flags & SPIN) return flags & (READ | WRITE) ? 'kernel rwlock' : 'kernel spinlock';
  return flags & (READ | WRITE | PER_CPU) ? 'kernel rwsem' : 'kernel semaphore';
}

/** The function that asked for the lock, from a kernel stack with one name to a line, leaf first. */
export function kernelLockCaller(kernelCalls: string): string {
  return kernelCalls.split('\n').find((name) => !LOCKING_FUNCTION.test(name)) || '[kernel]';
}
