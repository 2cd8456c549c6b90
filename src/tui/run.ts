import type { Profile } from '../profile/model';
import type { ProfileSource } from '../profile/source';
import { Session, type SessionOptions } from './session';
import { showScreen } from './shell';
import type { Terminal } from './terminal/terminal';

export interface UiOutcome {
  /** The signal that ended the UI, if it was not the user's key. */
  readonly signal?: NodeJS.Signals;
  /** Of a launched command. */
  readonly exitCode?: number;
  readonly commandOutput: Session['commandOutput'];
}

export function fixedSource(profile: Profile): ProfileSource {
  return {
    live: false,
    listen: (listener) => listener({ type: 'profile', profile }),
    clear() {},
    async close() {},
  };
}

/** Shows a source until the user quits, then gives the terminal back and closes the source. */
export async function runUi(terminal: Terminal, source: ProfileSource, options: SessionOptions): Promise<UiOutcome> {
  const session = new Session(source, options);
  let signal: NodeJS.Signals | undefined;
  terminal.on('interrupt', (received) => {
    signal ??= received;
    session.quit();
  });
  try {
    terminal.enter();
    await showScreen(session, terminal, session.finished);
  } finally {
    terminal.leave();
    await source.close();
  }
  return { signal, exitCode: session.exitCode, commandOutput: session.commandOutput };
}
