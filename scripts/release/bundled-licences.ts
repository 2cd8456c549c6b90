import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  readonly author?: string | { readonly name: string };
  readonly dependencies?: Record<string, string>;
  readonly devDependencies?: Record<string, string>;
}

// Any other development dependency counts as bundled, so that a new one is never left out.
const NOT_BUNDLED = /^(@biomejs\/.*|@types\/.*|esbuild|fast-check|playwright-core|speedscope|typescript|vitest)$/;

function manifestIn(directory: string): Manifest {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as Manifest;
}

function locate(name: string, from: string): string {
  const directory = join(from, 'node_modules', name);
  if (existsSync(directory)) return directory;
  if (from === dirname(from)) throw new Error(`the package ${name} is not installed`);
  return locate(name, dirname(from));
}

function notice(directory: string): string {
  const { name, version, license, author } = manifestIn(directory);
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (files.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const texts = files.map((file) => readFileSync(join(directory, file), 'utf8').trim());
  const authorName = (typeof author === 'string' ? author : author?.name) ?? `the authors of ${name}`;
  const body = texts.join('\n\n') || `By ${authorName}. The package names its licence and holds no text of it.`;
  return `${name} ${version} (${license ?? 'see below'})\n\n${body}\n`;
}

/** The licences of the npm packages whose code goes into dist/, and of everything that those depend on. */
export function bundledLicences(): string {
  const roots = Object.keys(manifestIn('.').devDependencies ?? {}).filter((name) => !NOT_BUNDLED.test(name));
  const directories = new Set(roots.map((name) => locate(name, '.')));
  for (const directory of directories) {
    for (const name of Object.keys(manifestIn(directory).dependencies ?? {})) directories.add(locate(name, directory));
  }
  const heading = "wallprof's compiled JavaScript includes code from these packages.\n";
  return [heading, ...[...directories].map(notice).sort()].join(`\n${'-'.repeat(80)}\n\n`);
}
