import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { encodeRecording } from '../../src/formats/pprof/write';
import { profileOf } from '../support/profiles';
import { scratchDirectory, wallprof } from '../support/programs';

const directory = scratchDirectory();
const run = (line: string) => wallprof(line.split(' '), { cwd: directory, env: { ...process.env, TZ: 'UTC' } });

beforeAll(async () => {
  const save = async (name: string, second: number, parseMs: number, syncMs: number, idleMs: number) => {
    const profile = profileOf(
      [
        { stack: 'main;parse', ms: parseMs },
        { stack: 'main;save;fsync@libc.so.6', ms: syncMs, wait: 'disk' },
        { stack: 'main;poll@libc.so.6', ms: idleMs, wait: 'poll', idle: true },
      ],
      { startEpochMs: Date.UTC(2025, 0, 15, 3, 10, second) },
    );
    writeFileSync(join(directory, name), await encodeRecording(profile));
  };
  await save('before', 0, 100, 100, 800);
  await save('after', 1, 90, 210, 700);
});

describe.concurrent('report', () => {
  it('merges files, and cuts them by the clock', async () => {
    const { stdout } = await run('report before after --view waits --json --from 03:10:01 --no-idle');
    expect(JSON.parse(stdout).waits).toMatchObject([{ reason: 'disk', ns: 210e6 }]);
  });

  it('names commands that keep its filters, and says when the recording ran if they miss it', async () => {
    const { stdout } = await run('report before after --from 03:10:01 --thread ^m');
    expect(stdout).toContain('from 2025-01-15 03:10:01 to 03:10:02');
    expect(stdout).toContain("wallprof report before after --thread '^m' --from 03:10:01 --view waits");
    const { stderr, status } = await run('report before --from 04:00');
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(/no samples match --from 04:00:00\n.* 03:10:00 to 03:10:01/),
    ]);
  });

  it.each([
    ['--focus (', 'backslash'],
    ['--state asleep', 'running,runnable,blocked'],
    ['--metric cycles', 'It has: samples, cpu, off_cpu, wall'],
    ['--view locks --by binary', 'use --view functions'],
  ])('refuses %s as wrong usage', async (flags, hint) => {
    expect(await run(`report before ${flags}`)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(hint),
    });
  });
});

describe.concurrent('diff', () => {
  it('puts first the function that changed, with the state that it changed in', async () => {
    const { stdout, status } = await run('diff before after --fail-over 60');
    expect(stdout).toMatch(/BLOCKED +FUNCTION\n100 ms +210 ms +\+110 ms +\+110\.0% +\+110 ms +0 +\+110 ms +save\n/);
    expect(status).toBe(0);
  });

  it('fails over a limit, with the same verdict under JSON, which keeps idle time', async () => {
    const { stdout, stderr, status } = await run('diff before after --json --fail-over 52');
    expect([status, stderr]).toEqual([1, expect.stringContaining('save grew by 110 ms, 55.0%')]);
    expect(JSON.parse(stdout)).toMatchObject({
      total: { delta: 0 },
      regressions: [{ function: 'save' }, { function: 'fsync' }],
    });
  });

  it('compares shares when normalised', async () => {
    const { total, functions } = JSON.parse((await run('diff before after --json --no-idle --normalize')).stdout);
    expect(total).toEqual({ before: 300e6, after: 300e6, delta: 0 });
    expect(functions.find(({ name }) => name === 'parse').states.running).toEqual({
      before: 150e6,
      after: 90e6,
      delta: -60e6,
    });
  });

  it('draws a flame graph', async () => {
    await run('diff before after -o changes.svg');
    expect(readFileSync(join(directory, 'changes.svg'), 'utf8')).toMatch(/<svg.*From before to after.*save/s);
  });
});
