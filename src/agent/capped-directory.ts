import { existsSync } from 'node:fs';
import { lchown, lstat, mkdir, readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { errorCode, errorMessage, WallprofError } from '../errors';
import { openOutput, writeOutput } from '../formats/output-file';
import { invokingUser } from '../host/invoking-user';
import { formatBytes } from '../text/quantities';

/** Under sudo it belongs to the user, as the files in it will. Node's recursive mkdir never returns under /proc. */
async function makePrivateDirectory(path: string): Promise<void> {
  if (existsSync(path)) return;
  await makePrivateDirectory(dirname(path));
  await mkdir(path, 0o700).catch((error) => errorCode(error) === 'EEXIST' || Promise.reject(error));
  const owner = invokingUser();
  if (owner) await lchown(path, owner.uid, owner.gid).catch(() => {});
}

/**
 * Files whose names sort by age, within a total size. Only names that match `pattern` are counted or removed, so the
 * directory may hold other things.
 */
export class CappedDirectory {
  private sizes = new Map<string, number>();

  private constructor(
    readonly path: string,
    private readonly pattern: RegExp,
    private readonly capBytes: number,
  ) {}

  /** Makes the directory if need be, and throws now if it cannot be written. `flag` is the option that chose it. */
  static async open(path: string, pattern: RegExp, capBytes: number, flag: string): Promise<CappedDirectory> {
    try {
      await makePrivateDirectory(resolve(path));
      await (await openOutput(join(path, '.probe'), { keepOld: false })).close();
    } catch (error) {
      throw new WallprofError(
        `cannot use the directory ${path}: ${errorMessage(error)}`,
        `Choose another with ${flag}.`,
      );
    }
    return new CappedDirectory(path, pattern, capBytes);
  }

  /** Oldest first. The directory is read afresh, since its owner may move files away. */
  async names(): Promise<string[]> {
    const names = (await readdir(this.path)).filter((name) => this.pattern.test(name)).sort();
    const sizes = new Map<string, number>();
    for (const name of names) {
      const size = this.sizes.get(name) ?? (await this.sizeOf(name));
      if (size !== undefined) sizes.set(name, size);
    }
    this.sizes = sizes;
    return [...sizes.keys()];
  }

  /** Removes the oldest files first, so that the cap holds at every moment. `onEvict` hears of each. */
  async add(name: string, data: Uint8Array, onEvict: (name: string) => void): Promise<void> {
    if (data.length > this.capBytes) {
      throw new WallprofError(`its ${formatBytes(data.length)} are more than the cap of ${formatBytes(this.capBytes)}`);
    }
    await makePrivateDirectory(resolve(this.path));
    const names = await this.names();
    let totalBytes = [...this.sizes.values()].reduce((sum, size) => sum + size, data.length);
    for (const oldest of names) {
      if (totalBytes <= this.capBytes) break;
      totalBytes -= this.sizes.get(oldest) ?? 0;
      await this.remove(oldest);
      onEvict(oldest);
    }
    await writeOutput(join(this.path, name), data, { keepOld: false });
  }

  async remove(name: string): Promise<void> {
    await rm(join(this.path, name), { force: true });
    this.sizes.delete(name);
  }

  private async sizeOf(name: string): Promise<number | undefined> {
    const stats = await lstat(join(this.path, name)).catch(() => undefined);
    return stats?.isFile() ? stats.size : undefined;
  }
}
