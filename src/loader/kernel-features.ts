import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { release } from 'node:os';
import { UsageError, WallprofError } from '../errors';

/** Where a wait's stack is taken: as the thread resumes, by tracepoint or kprobe, or else as the wait begins. */
export type ResumeHook = { kind: 'tracepoint' } | { kind: 'kprobe'; symbol: string } | { kind: 'none' };

export interface KernelFeatures {
  readonly hasResumeTracepoint: boolean;
  readonly hasLockTracepoints: boolean;
  /** Links that set many uprobes at once, and whose pid filter covers all of a process's threads. */
  readonly hasUprobeLinks: boolean;
}

/** Asks the kernel's BTF, never its version, since distributions backport. Throws when the kernel is too old. */
export function probeKernel(): KernelFeatures {
  const btf = readFileSync('/sys/kernel/btf/vmlinux');
  const strings = btf.subarray(btf.readUInt32LE(4) + btf.readUInt32LE(16));
  const has = (name: string): boolean => strings.includes(`\0${name}\0`);
  const missing = ['mm_mt', 'BPF_FUNC_loop', 'BPF_FUNC_copy_from_user_task'].filter((name) => !has(name));
  if (missing.length > 0) {
    throw new WallprofError(
      `Linux ${release()} is too old: it lacks ${missing.join(', ')}`,
      'Recording needs Linux 6.1 or later. Saved profiles can be read on any kernel.',
    );
  }
  return {
    hasResumeTracepoint: has('btf_trace_sched_exit_tp'),
    hasLockTracepoints: has('btf_trace_contention_begin'),
    hasUprobeLinks: has('BPF_TRACE_KPROBE_SESSION'),
  };
}

/** Reads no further than it must: the kernel takes a tenth of a second to print all its symbols. */
function searchKernelSymbols(pattern: RegExp): RegExpExecArray | undefined {
  const fd = openSync('/proc/kallsyms', 'r');
  try {
    const buffer = Buffer.allocUnsafe(1 << 16);
    let rest = '';
    for (let bytes = readSync(fd, buffer); bytes > 0; bytes = readSync(fd, buffer)) {
      const text = rest + buffer.toString('latin1', 0, bytes);
      const wholeLines = text.lastIndexOf('\n') + 1;
      const match = pattern.exec(text.slice(0, wholeLines));
      if (match) return match;
      rest = text.slice(wholeLines);
    }
    return undefined;
  } finally {
    closeSync(fd);
  }
}

/** The best hook that this kernel has, or the one that WALLPROF_RESUME_HOOK asks for. */
export function chooseResumeHook(features: KernelFeatures): ResumeHook {
  const wanted = process.env.WALLPROF_RESUME_HOOK;
  if (wanted === 'none') return { kind: 'none' };
  if (features.hasResumeTracepoint && (!wanted || wanted === 'tracepoint')) return { kind: 'tracepoint' };
  if ((!wanted || wanted === 'kprobe') && existsSync('/sys/bus/event_source/devices/kprobe')) {
    const symbol = searchKernelSymbols(/ [tT] (finish_task_switch(?:\.(?:isra|constprop|llvm)\.\d+)*)$/m)?.[1];
    if (symbol) return { kind: 'kprobe', symbol };
  }
  if (!wanted) return { kind: 'none' };
  throw new UsageError(
    `WALLPROF_RESUME_HOOK=${wanted} is not available on this kernel`,
    'Unset it, or choose tracepoint, kprobe or none.',
  );
}

/** The code through which interrupts enter. Both ends are 0 when the kernel hides its addresses. */
export function interruptEntryRange(): { start: bigint; end: bigint } {
  const address = (name: string): bigint =>
    BigInt(`0x${searchKernelSymbols(new RegExp(`^(\\w+) . ${name}$`, 'm'))?.[1] ?? 0}`);
  return { start: address('__irqentry_text_start'), end: address('__irqentry_text_end') };
}
