import { threadCount } from './process-tree';
import { launch, succeed, truths, until } from './run';

/** How long a workload should sleep once its threads exist, so that it can be caught before it begins. */
export const HOLD_SECONDS = 0.3;

export interface HeldWorkload {
  readonly pid: number;
  /** Lets it run to its end, and returns what it measured. */
  release(): Promise<Record<string, number>>;
}

/** Starts a workload and stops it before its work, so that no profiler's start-up falls into the measurement. */
export async function holdWorkload(program: string, args: number[], threads: number): Promise<HeldWorkload> {
  const workload = launch(program, [...args, HOLD_SECONDS]);
  await until(() => threadCount(workload.pid) === threads, `${program} to start its threads`);
  workload.child.kill('SIGSTOP');
  const release = async (): Promise<Record<string, number>> => {
    workload.child.kill('SIGCONT');
    return truths((await succeed(workload)).stderr);
  };
  return { pid: workload.pid, release };
}
