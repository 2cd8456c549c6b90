import { closeSync, constants, fstatSync, mkdirSync, openSync, type Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { errorCode } from '../errors';

const GROUP_OR_OTHERS_WRITE = 0o022;

export function isOursAlone(status: Stats): boolean {
  return status.uid === process.geteuid?.() && (status.mode & GROUP_OR_OTHERS_WRITE) === 0;
}

/** A path that leads to an open directory whatever happens to its name: Node has no openat. */
function pathOf(fd: number): string {
  return `/proc/self/fd/${fd}`;
}

/**
 * Runs `use` on a directory that nobody else can write to, made if need be. `use` gets a path that cannot be
 * redirected after the check. Returns undefined if the directory is somebody else's.
 */
export function withPrivateDirectory<T>(path: string, use: (safePath: string) => T): T | undefined {
  const fd = openOrMake(path, constants.O_NOFOLLOW);
  if (fd === undefined) return undefined;
  try {
    return isOursAlone(fstatSync(fd)) ? use(pathOf(fd)) : undefined;
  } finally {
    closeSync(fd);
  }
}

function openOrMake(path: string, extraFlags: number): number | undefined {
  const flags = constants.O_RDONLY | constants.O_DIRECTORY | extraFlags;
  try {
    return openSync(path, flags);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
  }
  const parentFd = openOrMake(dirname(path), 0);
  if (parentFd === undefined) return undefined;
  try {
    // Under sudo, HOME may be the user's, and root must leave nothing of its own there.
    const owner = fstatSync(parentFd).uid;
    if (owner !== 0 && owner !== process.geteuid?.()) return undefined;
    const child = `${pathOf(parentFd)}/${basename(path)}`;
    makeUnlessThere(child);
    return openSync(child, flags | constants.O_NOFOLLOW);
  } finally {
    closeSync(parentFd);
  }
}

/** Node's recursive mkdir would do, but never returns where a directory cannot be made, as under /proc. */
function makeUnlessThere(path: string): void {
  try {
    mkdirSync(path, { mode: 0o700 });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}
