import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { buildWorkload, ROOT, scratchDirectory, start } from '../support/programs';
import { readRecording, whileRunning } from '../support/recordings';

/** Runs the body of a module against the built package, and returns the JSON that it prints. */
async function withApi(body: string) {
  const source = `import * as wallprof from '${join(ROOT, 'dist/index.js')}'; import * as fs from 'node:fs';
    const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
    const failure = (promise) => promise.then(() => 'none', (error) => error instanceof wallprof.WallprofError && error.name);
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const { stdout, stderr, status } = await start(process.execPath, ['--input-type=module', '-e', source]).done;
  expect([status, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

describeWithBpf('the library', () => {
  const directory = scratchDirectory();

  it('runs its example, which profiles the calling process', async () => {
    const { stdout, stderr } = await start(process.execPath, [join(ROOT, 'examples/profile-region.mjs')], {
      cwd: directory,
    }).done;
    expect(stdout, stderr).toMatch(/PBKDF2\w*: \d{7,} ns/);
    expect((await readRecording(join(directory, 'region.pb.gz'))).meta.hasOffCpu).toBe(true);
  });

  it('adds regions up, resets, refuses misuse, and frees every descriptor', async () => {
    const result = await whileRunning(buildWorkload('phases.c'), [60], ({ pid }) =>
      withApi(`
        const target = { kind: 'pids', pids: [${pid}] };
        // The first use loads libraries, which keep descriptors of their own.
        await (await wallprof.createProfiler({ target })).close();
        const descriptorsBefore = fs.readdirSync('/proc/self/fd').length;
        const profiler = await wallprof.createProfiler({ target, offCpu: true });
        const parkedNs = async () =>
          wallprof.viewData(await profiler.snapshot(), 'threads').threads.find(({ name }) => name === 'parked')?.blockedNs ?? 0;
        const stopTooEarly = await failure(profiler.stop());
        let [leastNs, mostNs, startTwice] = [0, 0];
        for (let region = 0; region < 2; region++) {
          const before = performance.now();
          await profiler.start();
          const started = performance.now();
          startTwice = await failure(profiler.start());
          await sleep(100);
          leastNs += (performance.now() - started) * 1e6;
          await profiler.stop();
          mostNs += (performance.now() - before) * 1e6;
          await sleep(300);
        }
        const recordedNs = await parkedNs();
        await profiler.reset();
        const afterResetNs = await parkedNs();
        await profiler.close();
        await profiler.close();
        const useAfterClose = await failure(profiler.snapshot());
        const leaked = fs.readdirSync('/proc/self/fd').length - descriptorsBefore;
        const stillMapped = fs.readFileSync('/proc/self/maps', 'utf8').includes('bpf-map');
        const noTarget = await failure(wallprof.createProfiler({ target: { kind: 'pids', pids: [4194303] } }));
        return { leastNs, mostNs, recordedNs, afterResetNs, stopTooEarly, startTwice, useAfterClose, noTarget, leaked, stillMapped };
      `),
    );
    expect(result.recordedNs).toBeGreaterThan(result.leastNs);
    expect(result.recordedNs).toBeLessThan(result.mostNs);
    expect(result).toMatchObject({
      afterResetNs: 0,
      stopTooEarly: 'UsageError',
      startTwice: 'UsageError',
      useAfterClose: 'UsageError',
      noTarget: 'WallprofError',
      leaked: 0,
      stillMapped: false,
    });
  });
});
