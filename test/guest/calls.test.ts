// 6.1 sets each probe through a perf event of its own, and 6.12 sets many through one link.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { countsOf } from '../support/calls';
import { buildWorkload, ROOT, scratchDirectory, start } from '../support/programs';

describe.each(['6.1', '6.12'])('counting on Linux %s', (kernel) => {
  const shared = scratchDirectory();
  const read = (name: string) => JSON.parse(readFileSync(join(shared, name), 'utf8'));

  it('loads every program, and is exact', async () => {
    const program = buildWorkload('event-counts.c');
    const flags = '--func touch_pages --libcalls --syscalls --hold-children --slower-than 1h';
    const script = `bin/wallprof calls ${flags} --json -o /run/shared/calls -- ${program} &&
      bin/wallprof stat -e syscalls:sys_enter_getppid --json -o /run/shared/stat -- ${program}`;
    const env = { ...process.env, SHARED: shared, TIMEOUT: '560' };
    const { status, stdout } = await start(join(ROOT, 'scripts/guest/run'), [kernel, script], { cwd: ROOT, env }).done;
    expect(status, stdout).toBe(0);
    expect(countsOf(read('calls').calls)).toMatchObject({ touch_pages: 20, usleep: 200, clock_nanosleep: 200 });
    expect(read('stat')).toMatchObject({ threads: 21, events: [{ value: 300 }] });
  });
});
