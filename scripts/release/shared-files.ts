import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { outlineProgram } from './command-outline';
import { bashCompletion } from './completions/bash';
import { fishCompletion } from './completions/fish';
import { zshCompletion } from './completions/zsh';
import { manPage } from './man-page';

// Laid out as under /usr/local/share.
const GENERATORS = {
  'man/man1/wallprof.1': manPage,
  'bash-completion/completions/wallprof': bashCompletion,
  'zsh/site-functions/_wallprof': zshCompletion,
  'fish/vendor_completions.d/wallprof.fish': fishCompletion,
};

/** Writes the man page and the shell completions. */
export function writeSharedFiles(program: Command, shareDirectory: string): void {
  const outline = outlineProgram(program);
  for (const [relativePath, generate] of Object.entries(GENERATORS)) {
    const path = join(shareDirectory, relativePath);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, generate(outline));
  }
}
