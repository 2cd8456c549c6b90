import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Write } from '../../../src/formats/exporters';
import { loadProfile } from '../../../src/formats/load';
import type { Profile } from '../../../src/profile/model';
import { scratchDirectory } from '../../support/programs';

/** Files in a scratch directory, under names that say nothing about their format. Call it while collecting tests. */
export function scratchFiles() {
  const directory = scratchDirectory();
  let count = 0;
  const save = (content: string | Uint8Array, name = `file${count++}`) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  };
  const load = (content: string | Uint8Array) => loadWithNotices([save(content)]);
  return { directory, save, load };
}

export async function loadWithNotices(paths: string[]) {
  const notices: string[] = [];
  const profile = await loadProfile(paths, ({ message, fix }) => notices.push(`${message} ${fix ?? ''}`.trim()));
  return { profile, notices };
}

export async function exported(write: Write, profile: Profile, intervalNs?: number) {
  const notices: string[] = [];
  const pieces = await write(profile, { intervalNs, onNotice: ({ message }) => notices.push(message) });
  return { text: [...pieces].join(''), notices };
}
