// Makes docs/images/ui.png: `wallprof demo`, live, in a real terminal. Needs root, tmux, Chromium and `make build`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { drawScreens } from './terminal-picture.mjs';

const [columns, rows] = [124, 32];
const SECONDS = 12;

const root = join(import.meta.dirname, '..');
const directory = mkdtempSync(join(tmpdir(), 'wallprof-picture-'));
const tmux = (...args) =>
  execFileSync('tmux', ['-u', '-S', join(directory, 'socket'), '-f', '/dev/null', ...args.map(String)], {
    encoding: 'utf8',
    env: { ...process.env, NO_COLOR: '', COLORTERM: 'truecolor' },
  });

let capture;
tmux('new-session', '-d', '-x', columns, '-y', rows, '-c', root, 'bin/wallprof demo; sleep 60');
try {
  await sleep(SECONDS * 1000);
  tmux('send-keys', 'Down');
  await sleep(1000);
  capture = tmux('capture-pane', '-p', '-e', '-N');
  if (!capture.includes('● live')) throw new Error(`the demo is not running:\n${capture}`);
} finally {
  tmux('kill-server');
  rmSync(directory, { recursive: true });
}
const [picture] = await drawScreens([{ capture, columns, rows, scale: 2 }]);
mkdirSync(join(root, 'docs/images'), { recursive: true });
writeFileSync(join(root, 'docs/images/ui.png'), picture);
