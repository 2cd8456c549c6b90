import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { encodeRecording } from '../../../src/formats/pprof/write';
import { RUNNING } from '../../../src/profile/model';
import { loadWithNotices, scratchFiles } from '../support/files';
import { recordingOf, SERVICE, stackTotals } from '../support/profiles';

const { directory, save } = scratchFiles();

async function pprof(profile, ...flags) {
  const file = save(await encodeRecording(profile));
  return spawnSync('go', ['tool', 'pprof', ...flags, file], { encoding: 'utf8' });
}

it('go tool pprof shows wall time, with no warning', async () => {
  const { stdout, stderr, status } = await pprof(recordingOf(SERVICE), '-top', '-unit=ms');
  expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
  expect(stdout).toMatch(/File: server\n.*Type: wall/s);
  expect(stdout).toMatch(/2000ms total/);
  expect(stdout).toMatch(/^ +970ms .* futex_wait$/m);
  expect(stdout).toMatch(/^ +0 .* 10ms .* parse \(inline\)$/m);
});

it('go tool pprof filters by our labels', async () => {
  const { stdout } = await pprof(recordingOf(SERVICE), '-top', '-unit=ms', '-tagfocus=state=runnable');
  expect(stdout).toMatch(/accounting for 20ms/);
});

it.each([
  ['no samples', []],
  ['only kernel frames', [['kworker', 'worker_thread_[k]', RUNNING, 5]]],
])('go tool pprof has no warning for a recording with %s', async (_, steps) => {
  expect(await pprof(recordingOf(steps), '-top')).toMatchObject({ stderr: '', status: 0 });
});

it('go tool pprof leaves a managed name as it is', async () => {
  const { stdout } = await pprof(recordingOf([['mono', 'P:Work (int,string[])', RUNNING, 5]]), '-top');
  expect(stdout).toContain('P:Work (int,string[])');
});

it('what go tool pprof rewrites still imports', async () => {
  await pprof(recordingOf(SERVICE), '-proto', `-output=${directory}/rewritten`);
  const { profile, notices } = await loadWithNotices([`${directory}/rewritten`]);
  expect(notices).toEqual([]);
  expect(stackTotals(profile)).toEqual(stackTotals(recordingOf(SERVICE)));
});
