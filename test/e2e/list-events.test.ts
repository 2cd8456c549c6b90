import { expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { wallprof } from '../support/programs';

describeWithBpf('list events', () => {
  it('shows only what can be measured', async () => {
    const { stdout } = await wallprof(['list', 'events']);
    expect(stdout).toMatch(/^page-faults, faults +software$/m);
    expect(stdout).not.toContain('not supported');
  });

  it('narrows by a glob, and fails when nothing matches', async () => {
    const { stdout } = await wallprof(['list', 'events', 'sched:sched_sw?tch', '--json']);
    expect(JSON.parse(stdout).events).toEqual([
      { name: 'sched:sched_switch', aliases: [], kind: 'tracepoint', supported: true },
    ]);
    expect(await wallprof(['list', 'events', 'no-such-event'])).toMatchObject({ status: 1, stdout: '' });
  });
});
