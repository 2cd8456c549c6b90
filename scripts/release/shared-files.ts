import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { outlineProgram, withFlatCommands } from './command-outline';
import { bashCompletion } from './completions/bash';
import { fishCompletion } from './completions/fish';
import { zshCompletion } from './completions/zsh';
import { manPage } from './man-page';

/** Writes the man page and the shell completions, laid out as under /usr/local/share. */
export function writeSharedFiles(program: Command, shareDirectory: string): void {
  const outline = outlineProgram(program);
  const flat = withFlatCommands(outline);
  const files = {
    'man/man1/wallprof.1': manPage(outline),
    'bash-completion/completions/wallprof': bashCompletion(flat),
    'zsh/site-functions/_wallprof': zshCompletion(flat),
    'fish/vendor_completions.d/wallprof.fish': fishCompletion(flat),
  };
  for (const [relativePath, text] of Object.entries(files)) {
    const path = join(shareDirectory, relativePath);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
