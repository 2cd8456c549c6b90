import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { buildWorkload, scratchDirectory, wallprof } from '../support/programs';

describeWithBpf('record -e', () => {
  const path = join(scratchDirectory(), 'events.pb.gz');

  it('gives each of several events to the function that caused it', async () => {
    const expected = [
      ['page-faults', 'touch_pages', 2000],
      ['context-switches', 'take_naps', 200],
      ['sched:sched_switch', 'take_naps', 200],
      ['syscalls:sys_enter_getppid', 'ask_for_parent', 300],
    ] as const;
    const events = expected.map(([event]) => event).join();
    const recorded = await wallprof(['record', '-e', events, '-o', path, '--', buildWorkload('event-counts.c')]);
    expect(recorded.status, recorded.stderr).toBe(0);
    for (const [event, name, count] of expected) {
      const { stdout } = await wallprof(['report', path, '--view', 'functions', '--json', '--metric', event]);
      const { total } = JSON.parse(stdout).functions.find((each: { name: string }) => each.name === name);
      // Frequent events are sampled, and a busy machine adds switches.
      expect(total / count, event).toBeGreaterThan(0.75);
      expect(total / count, event).toBeLessThan(1.3);
    }
  });
});
