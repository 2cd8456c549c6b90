import type { ProfileFunction } from './model';

/** How much a function's name tells the programmer about what a thread is doing, from least to most. */
const SYSTEM = 0;
export const C_LIBRARY = 1;
const RUNTIME_UNNAMED = 2;
const RUNTIME = 3;
export const OWN_UNNAMED = 4;
export const PLUMBING = 5;
export const OWN = 6;

export const C_LIBRARY_FILE = /^(lib(c|m|pthread|rt|dl|gcc_s)[.-]|ld-|\[vdso\]|linux-vdso)/;

const RUNTIME_FILE = new RegExp(
  `^(${[
    'lib(stdc\\+\\+|c\\+\\+|std-|jemalloc|tcmalloc|mimalloc|uv|event|glib|gomp|ssl|crypto|z\\.)',
    '(lib)?(mono|node|python|ruby|perl)(js|-sgen|sgen|-boehm|-native)?([-.\\d]|$)',
    'lib(jvm|java|jli|nio|net|coreclr|clrjit)\\.',
    'java$|dotnet$|(lib)?(mscorlib|System)\\.',
  ].join('|')})`,
);

/** The C library's entry points and ways to wait, which a static program has in its own file. */
const C_LIBRARY_NAME = new RegExp(
  `^(${[
    '_start|start_thread|clone3?|syscall|__(?!main__).*|_(IO|dl|int)_.*|(pthread|futex|lll|sem)_.*',
    '(clock_nano|nano|u)?sleep|p?(read|write)(v|64)?|(recv|send)(from|to|msg)?|accept4?|connect',
    'p?poll|p?select|epoll_p?wait|f(data)?sync|flock|fcntl(64)?|wait(pid|id|4)?|malloc|free|.*@plt',
  ].join('|')})$`,
);

/** Standard libraries that are compiled into the program, and the glue of virtual machines. */
const RUNTIME_NAME = new RegExp(
  `^(${[
    // C++ and Rust
    '<?(std|core|alloc|absl|boost|folly|parking_lot(_core)?|tokio|mio)::|operator (new|delete)',
    // Go
    '(runtime|syscall|sync|time|os|io|net|bufio)\\.|(runtime|internal|sync)/',
    // Mono and .NET
    '\\(wrapper |(System|Mono|Microsoft)[._]|Interop[./:]|wrapper_|.*[Tt]rampoline',
    // The JVM
    '(\\S+ )?(java|javax|jdk|sun)[./]|Interpreter$|call_stub|StubRoutines|[iv]table (stub|chunks)|I2C/C2I|.* Runtime1 stub$|_\\w+_Java$',
    // V8
    '(Builtins?|BytecodeHandler|Stub|RegExp)[:_]|.* node:',
    // CPython
    'py::.*(/lib/python[\\d.]+/(?!(site|dist)-packages)|<frozen )',
    // PostgreSQL waits for everything through these.
    '(WaitEventSetWait(Block)?|WaitLatch(OrSocket)?|SetLatch|PGSemaphore(Lock|Unlock)|pg_f(data)?sync|pg_usleep)$',
    '(ProcSleep|ProcWakeup|ProcLockWakeup|WaitOnLock|LockAcquire(Extended)?|LWLock[A-Z]\\w+)$',
  ].join('|')})`,
);

const RUNTIME_SOURCE = /^node:|^<frozen |\/lib\/python[\d.]+\/(?!(site|dist)-packages)|^\/usr\/include\//;

const PLUMBING_VERBS =
  /sleep|delay|read|write|recv|receive|send|lock|wait|poll|acquire|release|call|sync|notify|signal|wake/i;
const PLUMBING_WORDS = new RegExp(
  `^(?:${PLUMBING_VERBS.source}|${[
    'un|try|timed|do|my|x|safe|raw|sys|os|slow|blocking|scoped|guard|for|on|up|one|all|full|fully|exact|exactly',
    'mutex|rw|spin|cond|condvar|futex|sem|semaphore|fd|sock|socket|message|msg|bytes|remote|rpc|ms|us|ns|seconds?',
  ].join('|')}|[^a-z])+$`,
  'i',
);

/** A name such as `sleep_ms` or `Mutex::Lock` says how a thread waits, never why. Its callers say that. */
function isPlumbing(name: string): boolean {
  return name.length <= 32 && PLUMBING_WORDS.test(name) && PLUMBING_VERBS.test(name);
}

/** `file` is the name of the function's module, without its directory. */
export function rankOf(func: Omit<ProfileFunction, 'module'>, file: string): number {
  if (func.kind === 'kernel' || func.kind === 'marker') return SYSTEM;
  if (func.kind === 'native' && (C_LIBRARY_FILE.test(file) || C_LIBRARY_NAME.test(func.name))) {
    return func.unnamed ? SYSTEM : C_LIBRARY;
  }
  const inRuntime =
    (func.kind === 'native' && RUNTIME_FILE.test(file)) ||
    RUNTIME_NAME.test(func.name) ||
    func.fullName.startsWith('(wrapper ') ||
    RUNTIME_SOURCE.test(func.sourceFile);
  if (inRuntime) return func.unnamed ? RUNTIME_UNNAMED : RUNTIME;
  if (func.unnamed) return OWN_UNNAMED;
  return isPlumbing(func.name) ? PLUMBING : OWN;
}
