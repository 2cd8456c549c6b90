import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { countCalls, countsOf } from '../support/calls';
import { buildWorkload, scratchDirectory, start, truths, until, WALLPROF, wallprof } from '../support/programs';

/** The rows of the table that `strace -c` or `ltrace -c` prints. */
function tableOf(tool: string, program: string, directory: string) {
  const path = join(directory, tool);
  spawnSync(tool, ['-c', '-o', path, program]);
  const rows = readFileSync(path, 'utf8').matchAll(/^ *[\d.]+ +[\d.]+ +\d+ +(\d+) +(?:(\d+) +)?(?!total)(\S+)$/gm);
  return [...rows].map(([, count, errors = 0, name]) => ({ name, count: Number(count), errors: Number(errors) }));
}

/** A process's code as it is in memory, where a probe shows as a changed byte. */
function codeOf(pid: number) {
  const [, from, to] = /^(\w+)-(\w+) r-xp/m.exec(readFileSync(`/proc/${pid}/maps`, 'utf8')) ?? [];
  const code = Buffer.alloc(Number.parseInt(to, 16) - Number.parseInt(from, 16));
  const fd = openSync(`/proc/${pid}/mem`, 'r');
  readSync(fd, code, 0, code.length, BigInt(`0x${from}`));
  closeSync(fd);
  return code;
}

async function startWaiting() {
  const workload = start(buildWorkload('sometimes-slow.c'), ['wait']);
  await until(() => workload.output.stderr.includes('ready'), 'the workload');
  return workload;
}

describeWithBpf('calls', () => {
  const directory = scratchDirectory();

  it('counts the calls and callers that gprof does', async () => {
    const program = buildWorkload('call-counts.c', ['-pg', '-fno-omit-frame-pointer']);
    const { calls } = await countCalls(directory, ['--func', 'work_*', '--', program, 20, 'one by one']);
    const graph = execFileSync('gprof', ['-b', '-q', program], { cwd: directory, encoding: 'utf8' });
    const callersByGprof = graph.split(/^-+$/m).flatMap((entry) => {
      const own = /^\[\d+\].* (work_\w+) \[\d+\]$/m.exec(entry);
      const arcs = [...entry.slice(0, own?.index).matchAll(/ (\d+)(?:\/\d+)? +(\w+) \[\d+\]$/gm)];
      return own ? [[own[1], Object.fromEntries(arcs.map(([, count, caller]) => [caller, Number(count)]))]] : [];
    });
    expect(callersByGprof).toHaveLength(8);
    expect(Object.fromEntries(Object.values(calls).map((call) => [call.name, countsOf(call.callers)]))).toEqual(
      Object.fromEntries(callersByGprof),
    );
  });

  it('is exact with threads at once, recursion, longjmp, jumps and loops', async () => {
    const program = buildWorkload('call-counts.c');
    const { calls, counts, stdout, stderr } = await countCalls(directory, ['--func', 'work_*', '--', program, 50]);
    expect(stdout).toBe('fibonacci 144\n');
    expect(counts).toEqual({
      ...{ work_leaf: 900, work_twice: 450, work_jump: 150, work_loop: 150 },
      ...{ work_catch: 150, work_escape: 450, work_deep: 300, work_fibonacci: 465 },
    });
    for (const name of ['work_leaf', 'work_twice', 'work_jump', 'work_loop', 'work_catch', 'work_fibonacci']) {
      expect(calls[name].timedCount, name).toBe(counts[name]);
    }
    expect(calls.work_escape.timedCount).toBe(0);
    expect(calls.work_twice.selfNs).toBe(calls.work_twice.totalNs - calls.work_leaf.totalNs);
    expect(calls.work_fibonacci.totalNs).toBe(calls.work_fibonacci.maxNs);
    expect(stderr).toMatch(/work_.*the probes' own cost distorts the times/);
  });

  it('leaves exceptions, cancellation, backtraces and coroutines working', async () => {
    const program = buildWorkload('unwinding.cc');
    const { result, status, stdout } = await countCalls(directory, ['--func', 'shop::*', '--libcalls', '--', program]);
    expect([status, stdout]).toEqual([0, execFileSync(program, { encoding: 'utf8' })]);
    const calls = Object.fromEntries(result.calls.map((call) => [call.fullName ?? call.name, call]));
    expect(calls).toMatchObject({
      'shop::attempt(int)': { count: 100, timedCount: 100 },
      'shop::order(int)': { count: 100, timedCount: 75 },
      'shop::check(int)': { count: 100, timedCount: 75 },
      'shop::check(char const*)': { count: 75, timedCount: 75 },
      'shop::wait_forever()': { count: 1, timedCount: 0 },
      'shop::step(int)': { count: 40 },
      __cxa_throw: { count: 25, timedCount: 0 },
    });
  });

  it('counts the system calls and errors that strace does', async () => {
    const program = buildWorkload('library-user.c');
    const { result, calls, status } = await countCalls(directory, ['--syscalls', '--', program]);
    const byName = (rows: readonly { name: string; count: number; errors?: number }[]) =>
      Object.fromEntries(rows.map(({ name, count, errors }) => [name, { count, errors }]));
    expect(byName(result.calls)).toEqual(byName(tableOf('strace', program, directory)));
    expect(calls.openat.errorsByName).toMatchObject({ ENOTDIR: 1 });
    expect(calls.close.errorsByName).toEqual({ EBADF: 10 });
    expect(status).toBe(3);
  });

  it.each([
    ['lazy binding', []],
    ['control-flow protection', ['-fcf-protection', '-Wl,-z,ibtplt', '-no-pie']],
    ['no linkage table', ['-fno-plt']],
  ])('counts the library calls that ltrace does, in a program with %s', async (_, flags) => {
    const expected = countsOf(tableOf('ltrace', buildWorkload('library-user.c'), directory));
    const { result, counts } = await countCalls(directory, [
      '--libcalls',
      '--',
      buildWorkload('library-user.c', flags),
    ]);
    expect(expected.strlen).toBe(50);
    expect(counts).toEqual(expected);
    expect(result.calls.filter(({ count, timedCount }) => timedCount !== count)).toEqual([]);
  });

  it('follows a wrapper, a library that is loaded later, and a child', async () => {
    const functions = ['--func', 'libm.so:ilogb', '--func', 'in_child', '--func', 'libc.so.6:getppid'];
    const command = ['env', buildWorkload('library-user.c'), 700_000];
    const { counts, stderr } = await countCalls(directory, [...functions, '--', ...command]);
    expect(counts).toEqual({ ilogb: 7, in_child: 20, getppid: 20 });
    expect(stderr).toContain('1 process started or loaded code meanwhile');
  });

  it('misses no call of short-lived children that it may hold', async () => {
    const script = `for run in 1 2 3; do ${buildWorkload('library-user.c')} 0; done`;
    const flags = ['--hold-children', '--func', 'in_child', '--func', 'measure', '--func', 'libm:ilogb'];
    const { counts, stderr, status } = await countCalls(directory, [...flags, '--', 'sh', '-c', script]);
    expect(counts).toEqual({ in_child: 60, measure: 150, ilogb: 21 });
    expect([status, stderr]).toEqual([3, expect.not.stringContaining('meanwhile')]);
  });

  it('probes a running process and no other, and reports its slow calls', async () => {
    const [target, bystander] = await Promise.all([startWaiting(), startWaiting()]);
    const original = codeOf(bystander.pid);
    const path = join(directory, 'slow.json');
    const flags = ['--func', 'handle', '--func', 'nap', '--slower-than', '90ms', '--json', '-o', path];
    const profiler = start(process.execPath, [WALLPROF, 'calls', ...flags, '-p', target.pid]);
    try {
      await until(() => profiler.output.stderr.includes('counting'), 'the probes');
      expect(codeOf(target.pid).equals(original)).toBe(false);
      expect(codeOf(bystander.pid).equals(original)).toBe(true);
      for (const { child } of [target, bystander]) child.stdin.end('\n');
      const { status, stdout } = await profiler.done;
      expect(status).toBe(0);
      expect(stdout).toMatch(/nap took .* in sometimes-slow.*\n.*blocked 1\d\d ms\n +nap\n +handle\n +serve\n +main\n/);
    } finally {
      await Promise.all([profiler.stop(), target.stop(), bystander.stop()]);
    }
    const { calls, slowCalls } = JSON.parse(readFileSync(path, 'utf8'));
    expect(countsOf(calls)).toEqual({ handle: 30, nap: 1 });
    const share = calls[0].totalNs / (truths(target.output.stderr).handle * 1e9);
    expect(share).toBeGreaterThan(0.8);
    expect(share).toBeLessThanOrEqual(1);
    const handles = slowCalls.filter(({ name }: { name: string }) => name === 'handle');
    expect(handles).toContainEqual(expect.objectContaining({ tid: target.pid, blockedNs: expect.closeTo(120e6, -8) }));
    expect(handles).toContainEqual(expect.objectContaining({ blockedNs: 0, stack: expect.arrayContaining(['serve']) }));
  });

  it('takes its probes away even when it is killed', async () => {
    const target = await startWaiting();
    const original = codeOf(target.pid);
    const profiler = start(process.execPath, [WALLPROF, 'calls', '--func', '*', '-p', target.pid]);
    await until(() => profiler.output.stderr.includes('counting'), 'the probes').finally(profiler.stop);
    await until(() => codeOf(target.pid).equals(original), 'the code to be restored');
    target.child.stdin.end('\n');
    expect((await target.done).status).toBe(0);
  });

  it('stays within the cap on probes, and prints the tables of gprof', async () => {
    const command = [buildWorkload('call-counts.c'), 2];
    const { stdout, stderr } = await wallprof(['calls', '--func', 'work_*', '--max-probes', 4, '--', ...command]);
    expect(stderr).toMatch(/and 3 more: not counted, to stay within the cap/);
    expect(stdout).toMatch(/Flat profile: 54 calls.*Call graph.* 36\/36 +work_twice\n[^\n]* 36 +work_leaf/s);
  });

  it('says what is wrong with a request', async () => {
    const program = buildWorkload('call-counts.c');
    const [nothing, misspelt] = await Promise.all([
      wallprof(['calls', '--', program]),
      wallprof(['calls', '--func', 'call-counts:work_laef', '--', program, 1]),
    ]);
    expect(nothing).toMatchObject({ status: 2, stderr: expect.stringContaining('Give --func GLOB') });
    expect(misspelt).toMatchObject({ status: 1, stderr: expect.stringContaining('Did you mean work_leaf') });
  });
});
