import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { countCalls } from '../support/calls';
import { scratchDirectory, WORKLOADS } from '../support/programs';

describeWithBpf('calls in other runtimes', () => {
  const directory = scratchDirectory();

  it('counts entries only in a stripped Go program, once each though its stacks grow', async () => {
    const program = join(directory, 'goroutines');
    execFileSync('go', ['build', '-ldflags=-s', '-o', program, join(WORKLOADS, 'goroutines.go')]);
    const { calls, stdout, stderr } = await countCalls(directory, ['--func', 'main.*', '--', program]);
    expect(stdout).toBe('done\n');
    expect(calls).toMatchObject({ 'main.descend': { count: 1600, timedCount: 0 }, 'main.fail': { count: 8 } });
    expect(stderr).toContain('entries are counted, but returns are not probed');
  });

  it('lets Rust catch a panic', async () => {
    const program = join(directory, 'panics');
    execFileSync('rustc', ['-O', '-o', program, join(WORKLOADS, 'panics.rs')]);
    const { calls, stdout } = await countCalls(directory, ['--func', 'panics::risky', '--', program]);
    expect(stdout).toBe('caught 10\n');
    expect(calls['panics::risky']).toMatchObject({ count: 50, timedCount: 40 });
  });

  it("counts the calls that a JIT's code makes, and leaves V8's builtins alone", async () => {
    const script = 'for (let i = 0; i < 200; i++) require("os").loadavg(); console.log(JSON.stringify([1]))';
    const functions = ['--func', 'uv_loadavg', '--func', 'Builtins_Json*'];
    const { counts, stdout } = await countCalls(directory, [...functions, '--', process.execPath, '-e', script]);
    expect(stdout).toBe('[1]\n');
    expect(counts).toEqual({ uv_loadavg: 200 });
  });
});
