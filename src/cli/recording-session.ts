import { setTimeout as sleep } from 'node:timers/promises';
import type { Recorder } from '../record/recorder';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const CTRL_C_MS = 250;
const GRACE_MS = 10_000;
/** The longest that one timer can wait. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A recording as a command runs it: until the time is up, the target ends, or the user says so. */
export class RecordingSession {
  /** Aborts when the recording should end. */
  readonly over: AbortSignal;
  private readonly ending = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];
  private signalCount = 0;
  private stoppedBy: NodeJS.Signals | undefined;
  private failed = false;

  constructor(
    private readonly recorder: Pick<Recorder, 'ended' | 'signalCommand'>,
    readonly launchesCommand: boolean,
  ) {
    this.over = this.ending.signal;
    for (const signal of STOP_SIGNALS) process.on(signal, this.onSignal);
    recorder.ended.then(({ failed = false }) => {
      this.failed = failed;
      this.end();
    });
  }

  end(): void {
    for (const timer of this.timers.splice(0)) clearTimeout(timer);
    this.ending.abort();
  }

  endAfter(durationNs: number | undefined): void {
    if (durationNs === undefined) return;
    const nowMs = Math.min(durationNs / 1e6, MAX_TIMER_MS);
    const restNs = durationNs - nowMs * 1e6;
    this.timers.push(setTimeout(() => (restNs > 1e6 ? this.endAfter(restNs) : this.end()), nowMs));
  }

  /** Resolves early, to false, when the session is over. */
  pause(ms: number): Promise<boolean> {
    return sleep(Math.min(ms, MAX_TIMER_MS), true, { signal: this.over }).catch(() => false);
  }

  async untilOver(): Promise<void> {
    while (await this.pause(MAX_TIMER_MS));
  }

  /**
   * Ends a launched command that is still running, and returns the status to exit with: the command's own, unless it
   * was only ended because the time was up.
   */
  async finishCommand(): Promise<number> {
    const { recorder } = this;
    if (!this.launchesCommand || this.failed) {
      recorder.signalCommand('SIGTERM');
      return this.failed ? 1 : 0;
    }
    const exitWithin = async (ms: number): Promise<number | undefined> =>
      (await Promise.race([recorder.ended, sleep(ms, undefined, { ref: false })]))?.exitCode;
    // Ctrl-C has reached the command from the terminal as well.
    const ownStatus = await exitWithin(this.stoppedBy === 'SIGINT' ? CTRL_C_MS : 0);
    if (ownStatus !== undefined) return ownStatus;
    recorder.signalCommand(this.stoppedBy ?? 'SIGTERM');
    let status = await exitWithin(GRACE_MS);
    if (status === undefined) {
      recorder.signalCommand('SIGKILL');
      status = await exitWithin(GRACE_MS);
    }
    return this.stoppedBy || (status ?? 0) < 128 ? (status ?? 1) : 0;
  }

  close(): void {
    this.end();
    for (const signal of STOP_SIGNALS) process.off(signal, this.onSignal);
  }

  /** sudo passes on the terminal's Ctrl-C, so one press can arrive twice. Only a third gives up on the file. */
  private readonly onSignal = (signal: NodeJS.Signals): void => {
    this.stoppedBy ??= signal;
    if (++this.signalCount > 2) process.exit(130);
    this.end();
  };
}
