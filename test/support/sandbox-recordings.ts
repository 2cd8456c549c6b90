import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { loadProfile } from '../../src/formats/load';
import type { Profile } from '../../src/profile/model';
import { stackLabels } from '../../src/profile/stacks';
import { until, WALLPROF } from './programs';
import type { Sandbox } from './sandbox';

type Words = (string | number)[];

let recordingCount = 0;

export function loadFromSandbox(sandbox: Sandbox, ...paths: string[]): Promise<Profile> {
  return loadProfile(paths.map(sandbox.path), () => {});
}

/** Records a second of wall time inside a sandbox. `wrapper` is a command that runs wallprof. */
export async function recordInSandbox(sandbox: Sandbox, args: Words, wrapper: Words = []) {
  const path = `/var/tmp/recording-${recordingCount++}.pb.gz`;
  await sandbox.run([...wrapper, process.execPath, WALLPROF, 'record', '--off-cpu', '-o', path, '-d', 1, ...args]);
  return { path, profile: await loadFromSandbox(sandbox, path) };
}

/** Profiles a target while the test changes it. The agent shows its progress, so no test has to guess a delay. */
export async function watchInSandbox(sandbox: Sandbox, target: Words) {
  const directory = `/var/tmp/recordings-${recordingCount++}`;
  const agent = sandbox.startWallprof(['agent', '--interval', '300ms', '--output-dir', directory, ...target]);
  const soFar = () => loadFromSandbox(sandbox, directory).catch(() => undefined);
  const untilSeen = (what: string, isSeen: (profile: Profile) => boolean) =>
    until(async () => {
      if (agent.child.exitCode !== null) throw new Error(`the agent has ended:\n${agent.output.stderr}`);
      const profile = await delay(200).then(soFar);
      return profile && isSeen(profile);
    }, what);
  await untilSeen('the first interval', () => true);
  return {
    untilProcess: (name: string, count = 1) =>
      untilSeen(name, (profile) => {
        const pids = targetThreads(profile).flatMap(({ processName, pid }) => (processName === name ? pid : []));
        return new Set(pids).size >= count;
      }),
    untilIntervals(more: number): Promise<void> {
      const count = () => readdirSync(sandbox.path(directory)).length;
      const wanted = count() + more;
      return until(() => count() >= wanted, `${more} more intervals`);
    },
    async stop(): Promise<Profile> {
      process.kill(await agent.innerProcess(), 'SIGTERM');
      await agent.done;
      return loadFromSandbox(sandbox, directory);
    },
  };
}

/** The threads that were profiled, as against wakers. */
export function targetThreads(profile: Profile) {
  return profile.threads
    .filter((thread) => thread.role === 'target')
    .map((thread) => ({ ...thread, container: profile.containers[thread.container] }));
}

export function processNames(profile: Profile): string[] {
  return [...new Set(targetThreads(profile).map((thread) => thread.processName))].sort();
}

/** The share of the wall time whose stack, written as in folded output, matches. */
export function shareOfStacks(profile: Profile, pattern: RegExp): number {
  const wall = profile.samples.values[profile.metrics.findIndex(({ name }) => name === 'wall')];
  const matching = wall.filter((_, row) => pattern.test(stackLabels(profile, profile.samples.stack[row]).join(';')));
  const sum = (values: Float64Array) => values.reduce((total, value) => total + value, 0);
  return sum(matching) / sum(wall);
}
