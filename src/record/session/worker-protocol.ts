import type { Notice } from '../../base/notices';
import type { Profile } from '../../profile/model';
import type { CommandProcesses } from '../../system/target/end-command';
import type { Ending } from './ending';
import type { RecordOptions } from './options';

export interface WorkerSetup {
  readonly options: RecordOptions;
  readonly terminalFd?: number;
}

/** What a recorder in a worker can be asked, with each answer. */
export interface WorkerCalls {
  /** Answers with the target's title. */
  open(): Promise<string>;
  start(): Promise<void>;
  stop(): Promise<void>;
  reset(): Promise<void>;
  snapshot(): Promise<Profile>;
  rotate(): Promise<Profile>;
  commandProcesses(): Promise<CommandProcesses | undefined>;
  /** For the live UI, whose process is wallprof's own. */
  keepMemorySmall(): Promise<void>;
  close(): Promise<void>;
}

/** What the worker tells unasked. */
export interface WorkerEvents {
  notice(notice: Notice): void;
  ended(ending: Ending): void;
}
