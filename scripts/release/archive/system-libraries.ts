import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export const LIBRARY_DIRECTORY = '/usr/lib/x86_64-linux-gnu';
export const LOADER = 'ld-linux-x86-64.so.2';

function output(program: string, args: readonly string[]): string {
  return execFileSync(program, args, { encoding: 'utf8' });
}

/** Every shared library that these files need, directly or not. */
export function librariesNeededBy(files: readonly string[]): string[] {
  const listing = output('ldd', files);
  const missing = /(\S+) => not found/.exec(listing);
  if (missing) throw new Error(`the library ${missing[1]} is not installed`);
  return [...listing.matchAll(/ => (\/\S+)/g)].map(([, path]) => path);
}

function owningPackage(library: string): string {
  // dpkg knows some libraries under /lib and others under /usr/lib.
  return output('dpkg-query', ['--search', `*/x86_64-linux-gnu/${basename(realpathSync(library))}`]).split(': ')[0];
}

/** Copies each library's Debian copyright file and the licences that it points to, and says where the source is. */
export function copyLibraryLicences(libraries: readonly string[], directory: string): void {
  const packages = [...new Set(libraries.map(owningPackage))];
  mkdirSync(directory, { recursive: true });
  for (const name of packages.map((qualified) => qualified.split(':')[0])) {
    const copyright = readFileSync(`/usr/share/doc/${name}/copyright`, 'utf8');
    writeFileSync(join(directory, `${name}.txt`), copyright);
  }
  cpSync('/usr/share/common-licenses', join(directory, 'common-licenses'), { recursive: true, verbatimSymlinks: true });
  // biome-ignore lint/suspicious/noTemplateCurlyInString: these are dpkg's placeholders
  const format = '  ${Package}: apt-get source ${source:Package}=${source:Version}\n';
  const sources = output('dpkg-query', ['--show', `--showformat=${format}`, ...packages]);
  const heading = "The libraries in lib/ are Debian's, unchanged, and can be replaced. To get their source:";
  writeFileSync(join(directory, 'SOURCES.txt'), `${heading}\n\n${sources}`);
}
