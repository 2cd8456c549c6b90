import { setTimeout as sleep } from 'node:timers/promises';

export interface EndableCommand {
  /** Its status, or undefined if the profiler has lost sight of it. */
  readonly exited: Promise<number | undefined>;
  signal(signal: NodeJS.Signals): void;
}

export interface Farewell {
  /** The signal with which the user stopped the profiler. Absent when the time is up. */
  readonly stoppedBy?: NodeJS.Signals;
  /** From the first signal to SIGKILL. */
  readonly graceMs?: number;
}

const CTRL_C_MS = 250;
const GRACE_MS = 10_000;
const FIRST_SIGNAL_STATUS = 128;

/**
 * Ends a launched command that still runs, as perf does. Returns the status to exit with: the command's own, unless it
 * died only because the time was up.
 */
export async function endCommand(command: EndableCommand, farewell: Farewell): Promise<number> {
  const { stoppedBy, graceMs = GRACE_MS } = farewell;
  const exitWithin = (ms: number): Promise<number | undefined> =>
    Promise.race([command.exited, sleep(ms, undefined, { ref: false })]);
  // Ctrl-C has reached the command from the terminal as well.
  const ownStatus = await exitWithin(stoppedBy === 'SIGINT' ? CTRL_C_MS : 0);
  if (ownStatus !== undefined) return ownStatus;
  command.signal(stoppedBy ?? 'SIGTERM');
  let status = await exitWithin(graceMs);
  if (status === undefined) {
    command.signal('SIGKILL');
    status = await exitWithin(graceMs);
  }
  if (status === undefined) return 1;
  return stoppedBy || status < FIRST_SIGNAL_STATUS ? status : 0;
}
