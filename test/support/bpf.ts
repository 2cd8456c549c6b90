import { existsSync } from 'node:fs';
import { describe, it } from 'vitest';

function obstacle(): string | undefined {
  if (process.getuid?.() !== 0) return 'they are not run as root';
  if (!existsSync('/sys/kernel/btf/vmlinux')) return 'this kernel has no BTF';
  return undefined;
}

/** A suite that loads BPF programs. Where that cannot work it skips loudly, or fails under CI=true. */
export function describeWithBpf(name: string, suite: () => void): void {
  const reason = obstacle();
  if (!reason) {
    describe(name, suite);
  } else if (process.env.CI === 'true') {
    it(name, () => {
      throw new Error(`BPF tests cannot run: ${reason}`);
    });
  } else {
    process.stderr.write(`\n!!! SKIPPED "${name}": BPF tests cannot run because ${reason}\n`);
    describe.skip(name, suite);
  }
}
