import type { EndableCommand } from '../target/end-command';

export interface Ending {
  readonly reason: string;
  /** A launched command's. */
  readonly exitCode?: number;
  /** Set when the recording ended because it could not go on. */
  readonly failed?: boolean;
}

/** What a recorder on this thread and one on another both offer. */
export interface RunningRecorder {
  readonly ended: Promise<Ending>;
  signalCommand(signal: NodeJS.Signals): void;
}

export function commandOf(recorder: RunningRecorder): EndableCommand {
  return {
    exited: recorder.ended.then(({ exitCode }) => exitCode),
    signal: (signal) => recorder.signalCommand(signal),
  };
}
