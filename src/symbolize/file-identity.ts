import { fstatSync } from 'node:fs';

/** Equal for two descriptors of one file. Undefined for a descriptor that is not open. */
export function fileIdentity(fd: number): string | undefined {
  try {
    const { dev, ino } = fstatSync(fd, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}
