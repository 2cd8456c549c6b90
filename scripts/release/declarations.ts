import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const EMITTED = 'build/types';
const RELATIVE_IMPORT = /((?:from |import\()['"])(\.{1,2}\/[^'"]+)/g;

/**
 * Writes the library API's type declarations: only the files that index.d.ts reaches, and with the file extensions
 * that Node's module resolution asks for.
 */
export function writeDeclarations(directory: string): void {
  for (const old of [EMITTED, directory]) rmSync(old, { recursive: true, force: true });
  const emit = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--rootDir', '.', '--outDir', EMITTED];
  execFileSync('node_modules/.bin/tsc', emit, { stdio: 'inherit' });

  const modules = new Set(['index']);
  for (const module of modules) {
    const source = readFileSync(join(EMITTED, 'src', `${module}.d.ts`), 'utf8');
    for (const [, , specifier] of source.matchAll(RELATIVE_IMPORT)) modules.add(join(dirname(module), specifier));
    mkdirSync(join(directory, dirname(module)), { recursive: true });
    writeFileSync(join(directory, `${module}.d.ts`), source.replace(RELATIVE_IMPORT, '$1$2.js'));
  }
}
