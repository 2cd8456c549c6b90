import { closeSync } from 'node:fs';
import { errorMessage } from '../../base/errors';
import type { Notice } from '../../base/notices';
import type { Located } from '../../binary/symbols/opener/protocol';
import type { FileRuntime } from '../../binary/symbols/runtime-protocol';
import type { Symbolizer } from '../../binary/symbols/symbolizer';
import type { UnwindTable } from '../../binary/unwind/table-format';
import { FILE_HAS_TABLE, FILE_HOLDS_JIT_CODE, FILE_PENDING, FILE_UNREADABLE, VDSO_KEY } from '../../loader/abi';
import type { AnnouncedFile } from '../../loader/records';
import type { StackMaps } from '../../loader/stack-maps';
import type { StoredTable } from '../../loader/table-store';
import { explainFileRefusal } from '../../system/host/preflight';
import { type IdRange, MAX_FILE_ID, nextFreeIds } from './file-ids';
import { FileQueue } from './file-queue';
import type { Roots } from './roots';

export interface CodeFile {
  readonly key: number;
  readonly path: string;
  readonly rootId: number;
  status: number;
  buildId: string;
  fd?: number;
  table?: UnwindTable & StoredTable;
  /** Only one that can be read. */
  runtime?: FileRuntime;
}

/** JIT compilers that may not map memory writable and executable at once keep their code in such files. */
const MEMORY_FILE = /^(memfd:|(dev\/)?zero$|anon_hugepage$|SYSV)/;
/** Only a runtime maps a PE file, so its reader names the code, by address. */
const PE_FILE = /\.(dll|exe)$/;
const MAX_FILE_NOTICES = 3;
const MAX_ATTEMPTS = 5;
const RETRY_MS = 1000;
/** More than the kernel can announce between two polls. */
const SPARE_IDS = 16_384;

const REMEDIES: Readonly<Record<string, string>> = {
  ENOENT: 'It was written over, or deleted after its process had gone, before wallprof could read it.',
  ETIMEDOUT: 'Its file system does not answer.',
  EMFILE: 'Raise the limit on open files: ulimit -n.',
};

function remedyFor(code: string): string {
  if (code === 'EACCES' || code === 'EPERM') return explainFileRefusal();
  return REMEDIES[code] ?? `Opening it failed with ${code}.`;
}

/** The files that the kernel has announced: opens each while its process lives, and gives the kernel its unwind table. */
export class FileRegistry {
  announcedCount = 0;
  private readonly files = new Map<number, CodeFile>();
  private readonly loading = new Set<Promise<void>>();
  /** The files that no stack has run through yet. One that is open has a function that reads it. */
  private readonly unwanted = new Map<number, (() => void) | undefined>();
  /** Hundreds at once would hold up the opener, where each would seem stuck and be tried in every other way too. */
  private readonly listedToOpen = new FileQueue(4);
  /** The reader takes one at a time, and the others are on their way to it or from it. */
  private readonly toRead = new FileQueue(3);
  private readonly failureCounts = new Map<number, number>();
  private freeIds: IdRange = { first: 1, last: MAX_FILE_ID };
  private noticeCount = 0;
  private closed = false;

  constructor(
    private readonly maps: StackMaps,
    private readonly roots: Roots,
    private readonly symbolizer: Symbolizer,
    private readonly onNotice: (notice: Notice) => void,
  ) {
    maps.setFreeFileIds(this.freeIds.first, this.freeIds.last);
  }

  get(id: number): CodeFile | undefined {
    return this.files.get(id);
  }

  get rootIds(): number[] {
    return [...this.files.values()].map((file) => file.rootId);
  }

  add(announced: AnnouncedFile): void {
    const { id, key, origin } = announced;
    const path = key === VDSO_KEY ? '[vdso]' : announced.path;
    const file: CodeFile = { key, path, rootId: origin.rootId, status: FILE_PENDING, buildId: '' };
    this.files.set(id, file);
    this.announcedCount++;
    const { first, last } = this.freeIds;
    if (id <= last && id >= Math.max(last - SPARE_IDS, (first + last) / 2)) {
      this.freeIds = nextFreeIds(this.files.keys(), { first: id, last });
      this.maps.setFreeFileIds(this.freeIds.first, this.freeIds.last);
    }
    if (announced.isOnlyListed) this.unwanted.set(id, undefined);
    this.track(id, file, this.load(announced, file));
  }

  /** Most of a large program's libraries are never on a stack, and reading them would hold up those that are. */
  want(id: number): void {
    this.listedToOpen.noteDemand(id);
    this.toRead.noteDemand(id);
    const read = this.unwanted.get(id);
    this.unwanted.delete(id);
    read?.();
  }

  /** Waits for the files that have been announced or wanted so far, and says whether there were any to wait for. */
  async settle(): Promise<boolean> {
    return (await Promise.all(this.loading)).length > 0;
  }

  /** Takes files out of the kernel's map. Stacks that are on their way may still name them, until `release`. */
  retire(isWanted: (id: number) => boolean): number[] {
    for (const [id, read] of this.unwanted) {
      const file = this.files.get(id);
      if (file?.status === FILE_PENDING && !read) continue;
      if (file?.status === FILE_PENDING) file.status = FILE_UNREADABLE;
      this.unwanted.delete(id);
    }
    const unwanted = [...this.files].filter(
      ([id, file]) => file.status === FILE_UNREADABLE || (file.status !== FILE_PENDING && !isWanted(id)),
    );
    this.failureCounts.clear();
    for (const [, file] of unwanted) this.maps.forgetFile(file.key);
    return unwanted.map(([id]) => id);
  }

  release(id: number): void {
    const file = this.files.get(id);
    if (file?.table) this.maps.tables.free(file.table);
    if (file?.runtime) this.maps.runtimes.forgetFile(id);
    if (file?.fd !== undefined) closeSync(file.fd);
    this.symbolizer.forgetFile(id);
    this.files.delete(id);
  }

  close(): void {
    this.closed = true;
    for (const { fd } of this.files.values()) if (fd !== undefined) closeSync(fd);
    this.files.clear();
  }

  private track(id: number, file: CodeFile, work: Promise<void>): void {
    const loading = work
      .catch((error) => this.giveUp(id, file, errorMessage(error)))
      .finally(() => this.loading.delete(loading));
    this.loading.add(loading);
  }

  private async load(announced: AnnouncedFile, file: CodeFile): Promise<void> {
    const { id, key } = announced;
    const opened = key === VDSO_KEY ? undefined : await this.open(announced);
    if (this.closed) return opened && 'fd' in opened ? closeSync(opened.fd) : undefined;
    if (opened && 'failure' in opened) {
      const giveUp = (): void => this.giveUp(id, file, remedyFor(opened.failure));
      if (MEMORY_FILE.test(file.path)) this.publish(id, file, FILE_HOLDS_JIT_CODE);
      // It is worth a notice only once a stack runs through it.
      else if (this.unwanted.has(id)) this.unwanted.set(id, giveUp);
      else giveUp();
      return;
    }
    file.fd = opened?.fd;
    if (this.unwanted.has(id)) this.unwanted.set(id, () => this.track(id, file, this.read(announced, file, opened)));
    else await this.read(announced, file, opened);
  }

  private async read(
    announced: AnnouncedFile,
    file: CodeFile,
    opened?: { fd: number; rootFd?: number; isCopy?: boolean },
  ): Promise<void> {
    const { id } = announced;
    const loaded = await this.toRead.run(id, () => this.symbolizer.addFile({ id, path: file.path, ...opened }));
    if (this.closed) return;
    const isRuntimes = MEMORY_FILE.test(file.path) || PE_FILE.test(file.path);
    if (!loaded) return this.publish(id, file, isRuntimes ? FILE_HOLDS_JIT_CODE : FILE_UNREADABLE);
    const isRewritten =
      opened && !opened.isCopy && !(await this.symbolizer.opener.ask('isUnchanged', opened.fd, announced));
    if (this.closed) return;
    if (isRewritten) return this.giveUp(id, file, REMEDIES.ENOENT);
    file.buildId = loaded.buildId;
    file.table = { ...(await this.maps.tables.add(loaded.table.bytes)), rowCount: loaded.table.rowCount };
    if (loaded.runtime && !this.closed) this.addRuntime(id, file, loaded.runtime);
    this.publish(id, file, FILE_HAS_TABLE);
  }

  private addRuntime(fileId: number, file: CodeFile, runtime: FileRuntime): void {
    const { title, refusal, record, codeOffset, codeAddress } = runtime;
    try {
      if (refusal) throw new Error(refusal);
      this.maps.runtimes.setFile({ ...record, fileId, codeOffset, bias: codeOffset - codeAddress });
      file.runtime = runtime;
    } catch (error) {
      this.onNotice({
        message: `${title} (${file.path}) is not read, so its stacks show only native frames: ${errorMessage(error)}`,
      });
    }
  }

  private async open(
    announced: AnnouncedFile,
  ): Promise<{ fd: number; rootFd?: number; isCopy?: boolean } | { failure: string }> {
    const rootFd = this.roots.fdOf(announced.origin);
    const locate = (): Promise<Located> =>
      this.symbolizer.opener.locateMapped({ ...announced, tid: announced.origin.tid, rootFd, expected: announced });
    const located = await (announced.isOnlyListed ? this.listedToOpen.run(announced.id, locate) : locate());
    return 'fd' in located
      ? { fd: located.fd, rootFd: located.inHostRoot ? this.roots.ownFd : rootFd, isCopy: located.isCopy }
      : located;
  }

  private giveUp(id: number, file: CodeFile, fix: string): void {
    if (this.noticeCount++ < MAX_FILE_NOTICES) {
      this.onNotice({ message: `cannot read ${file.path}, so stacks through it are cut and have no names`, fix });
    }
    this.publish(id, file, FILE_UNREADABLE);
    // The next process to map it may live long enough.
    const failures = (this.failureCounts.get(file.key) ?? 0) + 1;
    this.failureCounts.set(file.key, failures);
    if (failures < MAX_ATTEMPTS) setTimeout(() => this.closed || this.maps.forgetFile(file.key), RETRY_MS).unref();
  }

  private publish(id: number, file: CodeFile, status: number): void {
    file.status = status;
    if (!this.closed)
      this.maps.setFile(file.key, id, status, file.table, file.table?.rowCount, file.runtime !== undefined);
  }
}
