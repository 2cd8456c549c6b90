import { basename } from 'node:path';
import { NONE, type Profile, type ProfileFunction } from '../profile/model';
import { functionLabel } from '../profile/stacks';
import { perStackTable } from './memo';
import { namesakes } from './stack-table';

/*
 * The one rule for "the function that a stack is in": its innermost function of the highest rank. Nobody is helped
 * by hearing that a thread waits in `schedule`, `futex_wait` or `Monitor:Enter`.
 */
const SYSTEM = 0;
const C_LIBRARY = 1;
const RUNTIME = 2;
const OWN_UNNAMED = 3;
const OWN = 4;

const C_LIBRARY_FILE = /^(lib(c|m|pthread|rt|dl|gcc_s)[.-]|ld-|\[vdso\]|linux-vdso)/;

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
    '<?(std|core|alloc|parking_lot(_core)?|tokio|mio)::|operator (new|delete)',
    // Go
    '(runtime|syscall|sync|time|os|io|net|bufio)\\.|(runtime|internal|sync)/',
    // Mono and .NET
    '\\(wrapper |(System|Mono|Microsoft)[._]|Interop[./:]|wrapper_|.*[Tt]rampoline',
    // The JVM
    '(\\S+ )?(java|javax|jdk|sun)[./]|Interpreter$|call_stub|StubRoutines|[iv]table (stub|chunks)|I2C/C2I',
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

function rankOf(func: ProfileFunction, file: string): number {
  if (func.kind === 'kernel' || func.kind === 'marker') return SYSTEM;
  if (func.kind === 'native' && (C_LIBRARY_FILE.test(file) || C_LIBRARY_NAME.test(func.name))) {
    return func.unnamed ? SYSTEM : C_LIBRARY;
  }
  const inRuntime =
    (func.kind === 'native' && RUNTIME_FILE.test(file)) ||
    RUNTIME_NAME.test(func.name) ||
    func.fullName.startsWith('(wrapper ') ||
    RUNTIME_SOURCE.test(func.sourceFile);
  if (inRuntime) return func.unnamed ? SYSTEM : RUNTIME;
  return func.unnamed ? OWN_UNNAMED : OWN;
}

const functionRanks = perStackTable((profile): Uint8Array => {
  const files = profile.modules.map((module) => basename(module.path));
  return Uint8Array.from(profile.functions, (func) => rankOf(func, func.module === NONE ? '' : files[func.module]));
});

const ownFunctions = perStackTable((profile): Int32Array => {
  const ranks = functionRanks(profile);
  const { parent, frame, length } = profile.stacks;
  const own = new Int32Array(length);
  for (let stack = 0; stack < length; stack++) {
    const func = profile.frames.func[frame[stack]];
    const outer = parent[stack] === NONE ? func : own[parent[stack]];
    own[stack] = ranks[func] >= ranks[outer] ? func : outer;
  }
  const first = namesakes(profile);
  return own.map((func) => first[func]);
});

/** Gives the function that a stack is in, as its programmer would say, or `NONE` for a stack with no frames. */
export function ownFunctionFinder(profile: Profile): (stack: number) => number {
  const own = ownFunctions(profile);
  return (stack) => (stack === NONE ? NONE : own[stack]);
}

export function isCLibrary(path: string): boolean {
  return C_LIBRARY_FILE.test(basename(path));
}

/** A function's label; empty for `NONE`. */
export function labelOf(profile: Profile, func: number): string {
  return func === NONE ? '' : functionLabel(profile.functions[func]);
}
