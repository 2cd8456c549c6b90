import { shellWord } from '../../src/base/text/shell';
import { launch, WALLPROF } from '../support/run';

const END_OF_FRAME = '\x1b[?2026l';
const PATIENCE_MS = 30_000;
const KEPT_CHARACTERS = 500;

export interface Pty {
  /** Of `script`, which holds the terminal and has wallprof below it. */
  readonly pid: number;
  /** Resolves with the time until a frame is written that passes the test. */
  frame(wanted: (text: string) => boolean): Promise<number>;
  type(keys: string): void;
  quit(): Promise<unknown>;
}

/** Runs wallprof in a real terminal of 250x70 with nothing between it and the clock, as tmux would be. */
export function inPty(args: readonly (string | number)[]): Pty {
  const command = [process.execPath, WALLPROF, ...args.map(String)].map(shellWord).join(' ');
  const env = { ...process.env, TERM: 'xterm-256color', COLORTERM: 'truecolor', NO_COLOR: '', SHELL: '/bin/sh' };
  const { child, pid, output, done } = launch(
    'script',
    ['-qec', `stty rows 70 cols 250; exec ${command}`, '/dev/null'],
    {
      env,
    },
  );
  let unfinished = '';
  let onFrame = (_text: string): void => {};
  child.stdout?.on('data', (text: string) => {
    // An hour's frames would not fit in a string.
    output.stdout = output.stdout.slice(-KEPT_CHARACTERS);
    const frames = (unfinished + text).split(END_OF_FRAME);
    unfinished = frames.pop() ?? '';
    for (const frame of frames) onFrame(frame);
  });
  const type = (keys: string): void => void child.stdin?.write(keys);
  return {
    pid,
    type,
    frame(wanted) {
      const startMs = performance.now();
      return new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error('the frame did not come')), PATIENCE_MS).unref();
        onFrame = (text) => wanted(text) && resolve((performance.now() - startMs) * 1e6);
        done.then(({ stdout }) => reject(new Error(`wallprof ended early:\n${stdout}`)));
      });
    },
    quit() {
      type('q');
      return done;
    },
  };
}
