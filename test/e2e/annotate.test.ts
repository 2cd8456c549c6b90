import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { buildWorkload, scratchDirectory, WORKLOADS, wallprof } from '../support/programs';

describeWithBpf('a recording of convoy', () => {
  const file = join(scratchDirectory(), 'convoy.pb.gz');
  const annotated = async (...args: string[]) => {
    const { stdout, stderr, status } = await wallprof(['annotate', ...args, file, '--json']);
    expect(status, stderr).toBe(0);
    const { listings, notices } = JSON.parse(stdout);
    expect(notices).toEqual([]);
    return listings[0].rows.filter((row) => row.cost).sort((a, b) => b.cost.offCpu - a.cost.offCpu);
  };

  beforeAll(async () => {
    const { status, stderr } = await wallprof([
      'record',
      '--off-cpu',
      '-o',
      file,
      '--',
      buildWorkload('convoy.c', ['-g']),
      0.5,
    ]);
    expect(status, stderr).toBe(0);
  });

  it('is annotated with the lines that wait', async () => {
    const source = readFileSync(join(WORKLOADS, 'convoy.c'), 'utf8').split('\n');
    const [first, second] = await annotated('reader', '--state', 'blocked');
    expect([first.text.trim(), second.text.trim()].sort()).toEqual(['lookup(wait);', 'usleep(1000);']);
    expect(source[first.line - 1]).toBe(first.text);
  });

  it('is annotated with the instruction that waits', async () => {
    const [first] = await annotated('rebuild_index', '--asm', '--state', 'blocked');
    expect(first.text).toMatch(/^call.*usleep/);
  });
});
