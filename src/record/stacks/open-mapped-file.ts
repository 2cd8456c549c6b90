import { closeSync, fstatSync, openSync } from 'node:fs';
import { errorCode } from '../../errors';
import type { AnnouncedFile } from '../../loader/records';
import { openInRoot } from '../../native/libc';
import { O_PATH, type Roots } from './roots';

export type OpenedFile = { readonly fd: number; readonly rootFd?: number } | { readonly failure: string };

export function isSameFile(fd: number, file: AnnouncedFile): boolean {
  const status = fstatSync(fd, { bigint: true });
  const isUnchanged = Number(status.size) === file.sizeBytes && status.mtimeNs === file.modifiedNs;
  return status.isFile() && Number(BigInt.asUintN(32, status.ino)) === file.inode && isUnchanged;
}

/** Finds the very file that a process has mapped, even one that is deleted, and never another of the same name. */
export function openMappedFile(file: AnnouncedFile, roots: Roots): OpenedFile {
  const { origin, path } = file;
  const processRootFd = roots.fdOf(origin);
  const range = `${file.mappingStart.toString(16)}-${file.mappingEnd.toString(16)}`;
  const ways: (readonly [open: () => number, rootFd?: number])[] = [
    [() => openSync(`/proc/${origin.tid}/map_files/${range}`, O_PATH), processRootFd],
    ...(processRootFd === undefined ? [] : [[() => openInRoot(processRootFd, path, O_PATH), processRootFd] as const]),
    [() => openSync(`/proc/${origin.tid}/exe`, O_PATH), processRootFd],
    // For a process that has already gone, or has changed its root since it loaded the file.
    [() => openInRoot(roots.ownFd, path, O_PATH), roots.ownFd],
  ];
  let failure = 'ENOENT';
  for (const [open, rootFd] of ways) {
    try {
      const fd = open();
      if (isSameFile(fd, file)) return { fd, rootFd };
      closeSync(fd);
    } catch (error) {
      if (failure === 'ENOENT') failure = errorCode(error) ?? failure;
    }
  }
  return { failure };
}
