import type { SpawnOptions } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildWorkload, type Outcome, ROOT, start, WALLPROF } from '../../test/support/programs';
import { cpuTimeNs, watchPeakMemory } from './process-tree';

export { buildWorkload, ROOT, truths, until, WALLPROF } from '../../test/support/programs';

type Arguments = (string | number)[];
export type Started = ReturnType<typeof start>;

const unfinished = new Set<Started>();
process.on('exit', () => {
  for (const { child } of unfinished) child.kill('SIGKILL');
});
// Without a handler a signal would skip the clean-up that is tied to `exit`.
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => process.exit(1));

/** Starts a program that is killed if the benchmark ends first. */
export function launch(program: string, args: Arguments = [], options: SpawnOptions = {}): Started {
  const started = start(program, args, options);
  unfinished.add(started);
  started.child.on('exit', () => unfinished.delete(started));
  return started;
}

/** Waits for a program's end. A failed run is an error, never a figure. */
export async function succeed({ child, done }: Started): Promise<Outcome> {
  const outcome = await done;
  if (outcome.status === 0) return outcome;
  throw new Error(`${child.spawnargs.join(' ')} ended with ${outcome.signal ?? outcome.status}:\n${outcome.stderr}`);
}

export interface Run extends Outcome {
  readonly wallNs: number;
  /** Of the program and the descendants that it waited for, provided that no other child ended meanwhile. */
  readonly cpuNs: number;
  /** Of the whole process tree, BPF maps included. It is sampled every 100 ms, so a short spike can be missed. */
  readonly peakBytes: number;
}

/** Runs a program to its end and measures it. */
export async function run(program: string, args: Arguments = [], options: SpawnOptions = {}): Promise<Run> {
  const reapedBeforeNs = cpuTimeNs(process.pid).reaped;
  const startTime = process.hrtime.bigint();
  const started = launch(program, args, options);
  started.child.stdin?.end();
  const peakMemory = watchPeakMemory(started.pid);
  const outcome = await succeed(started);
  const wallNs = Number(process.hrtime.bigint() - startTime);
  return { ...outcome, wallNs, cpuNs: cpuTimeNs(process.pid).reaped - reapedBeforeNs, peakBytes: peakMemory() };
}

export function runWallprof(args: Arguments, options: SpawnOptions = {}): Promise<Run> {
  return run(process.execPath, [WALLPROF, ...args], options);
}

/** A directory that is removed when the benchmark ends. */
export function benchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'wallprof-bench-'));
  process.on('exit', () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Builds a program of bench/workloads. */
export function buildBenchWorkload(source: string, flags: string[] = []): string {
  return buildWorkload(join(ROOT, 'bench/workloads', source), [`-I${join(ROOT, 'test/workloads')}`, ...flags]);
}
