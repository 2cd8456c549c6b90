import { basename } from 'node:path';
import { UsageError } from '../../errors';
import { withoutVersion } from '../../symbolize/demangle';
import { globPattern } from '../../text/glob';
import { displayName, type FunctionRange } from './code-file';

/** One `--func`: `GLOB` or `FILE:GLOB`. */
export class FunctionPattern {
  readonly glob: string;
  private readonly name: RegExp;
  private readonly file: RegExp | undefined;

  constructor(readonly text: string) {
    // A C++ name has its colons in pairs, but for a tag such as [abi:cxx11].
    const [, file, glob = text] = /^([^:[(]*):(?!:)(.*)$/s.exec(text) ?? [];
    if (file === '' || glob === '') {
      throw new UsageError(`--func '${text}' is incomplete`, "Give a name, such as 'parse_*' or 'libssl.so:SSL_read'.");
    }
    this.glob = glob;
    this.name = globPattern(glob);
    this.file = file === undefined ? undefined : globPattern(file);
  }

  get namesFile(): boolean {
    return this.file !== undefined;
  }

  /** libssl.so.3 is also libssl.so and libssl, and libc-2.31.so is also libc.so. */
  matchesFile(path: string): boolean {
    const name = basename(path);
    const stem = name.replace(/\.so(\.[\d.]*)?$/, '');
    const unversioned = stem.replace(/-[\d.]+$/, '');
    const versions = name.split('.').map((_, index, parts) => parts.slice(0, index + 1).join('.'));
    const names = [path, ...versions.filter((each) => each.length >= stem.length), unversioned, `${unversioned}.so`];
    return names.some((each) => this.file?.test(each));
  }

  matches(range: FunctionRange): boolean {
    const { name, fullName } = displayName(range);
    return [name, fullName || name, withoutVersion(range.symbol)].some((each) => this.name.test(each));
  }
}
