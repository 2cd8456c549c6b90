import { closeSync, openSync } from 'node:fs';
import type { TaskOrigin } from '../../loader/records';

/** Opens a file only as a place: no permission is needed, and a device or a pipe is not disturbed. */
export const O_PATH = 0o10000000;

/** The root directories of the target's processes, held open so that their files can be found after they exit. */
export class Roots {
  readonly ownFd = openSync('/', O_PATH);
  private readonly fds = new Map<number, number>();

  /** Undefined when no process with that root has lived long enough to be asked. */
  fdOf({ rootId, tid, pid }: TaskOrigin): number | undefined {
    if (this.fds.has(rootId)) return this.fds.get(rootId);
    // /proc/PID goes empty when the main thread exits, and the thread that was seen may be gone too.
    for (const id of [tid, pid]) {
      try {
        const fd = openSync(`/proc/${id}/root`, O_PATH);
        this.fds.set(rootId, fd);
        return fd;
      } catch {}
    }
    return undefined;
  }

  /** An open root keeps a stopped container's file system alive. */
  keepOnly(rootIds: ReadonlySet<number>): void {
    for (const [rootId, fd] of this.fds) {
      if (rootIds.has(rootId)) continue;
      closeSync(fd);
      this.fds.delete(rootId);
    }
  }

  close(): void {
    this.keepOnly(new Set());
    closeSync(this.ownFd);
  }
}
