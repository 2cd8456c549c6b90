import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { buildRoot, startRunc } from '../support/containers/runtimes';
import { buildWorkload, ROOT, scratchDirectory, WALLPROF } from '../support/programs';
import { openSandbox, type Sandbox } from '../support/sandbox';
import { loadFromSandbox, recordInSandbox, shareOfStacks, targetThreads } from '../support/sandbox-recordings';

const scratch = scratchDirectory();
const CAPABILITIES = ['bpf', 'perfmon', 'sys_ptrace', 'dac_read_search', 'checkpoint_restore', 'syslog'];
const GRANTED = CAPABILITIES.map((name) => `+${name}`).join();
const AS_NOBODY = [
  'setpriv',
  '--reuid=65534',
  '--regid=65534',
  '--clear-groups',
  '--inh-caps',
  GRANTED,
  '--ambient-caps',
  GRANTED,
];

// Every container here is on overlayfs, and none has a shell.
describeWithBpf("a container's own files", () => {
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = await openSandbox();
  });
  afterAll(() => sandbox?.close());

  async function contain(name, path, program, args, adjust) {
    const container = await startRunc(
      sandbox,
      name,
      buildRoot(join(scratch, name), { [path]: program }),
      [path, ...args],
      adjust,
    );
    onTestFinished(() => sandbox.run(['runc', 'kill', name, 'KILL']).then(() => container.done));
  }

  it('give whole stacks under another libc', async () => {
    await contain('musl', '/app/convoy', buildWorkload('convoy.c', [], 'musl-gcc'), ['60']);
    const { profile } = await recordInSandbox(sandbox, ['--container', 'musl']);
    expect(profile.modules.map(({ path }) => path).join()).toContain('musl');
    expect(shareOfStacks(profile, /;main;rebuild_index;usleep;/)).toBeGreaterThan(0.05);
    expect(shareOfStacks(profile, /;(main|reader|idler)(;|$)/)).toBeGreaterThan(0.98);
  });

  it('are told from other files at the same path on the host', async () => {
    await contain('namesake', '/usr/bin/sleep', buildWorkload('convoy.c'), ['60']);
    sandbox.start(['/usr/bin/sleep', 60]);
    const { profile } = await recordInSandbox(sandbox, ['--name', '^sleep$']);
    expect(
      new Set(profile.modules.filter(({ path }) => path === '/usr/bin/sleep').map(({ buildId }) => buildId)).size,
    ).toBe(2);
    expect(shareOfStacks(profile, /;idler;/)).toBeCloseTo(4 / 9, 1);
  });

  it('include a JIT map in its /tmp, under its own pid', async () => {
    await contain('jit', '/app/jit-loop', buildWorkload('jit-loop.c'), []);
    const { profile } = await recordInSandbox(sandbox, ['--container', 'jit']);
    expect(shareOfStacks(profile, /;main;enter_generated_code;generated_loop/)).toBeGreaterThan(0.9);
  });

  it.each([
    ['absolute', ''],
    ['relative', '../../../../../../..'],
  ])('do not lead out of it by a link that is %s', async (name, prefix) => {
    const map = join(scratch, 'a.map');
    writeFileSync(map, '10000000 6 named_by_the_host\n');
    await contain(name, '/app/jit-loop', buildWorkload('jit-loop.c'), [prefix + map]);
    const { profile } = await recordInSandbox(sandbox, ['--container', name]);
    expect(shareOfStacks(profile, /;main;enter_generated_code;/)).toBeGreaterThan(0.9);
    expect(shareOfStacks(profile, /named_by_the_host/)).toBe(0);
  });

  it('are read with capabilities instead of root', async () => {
    await contain('guarded', '/app/convoy', buildWorkload('convoy.c'), ['60']);
    const { profile } = await recordInSandbox(sandbox, ['--container', 'guarded'], AS_NOBODY);
    expect(shareOfStacks(profile, /^_start;.*;main;rebuild_index;.*nanosleep_\[k\]/)).toBeGreaterThan(0.05);
  });

  it('are read from a sidecar, which shares only the PID namespace', async () => {
    await contain('main', '/app/convoy', buildWorkload('convoy.c'), ['60']);
    const { pid } = JSON.parse(await sandbox.run(['runc', 'state', 'main']));
    mkdirSync(sandbox.path('/run/output'));
    const command = [process.execPath, WALLPROF, 'record', '--off-cpu', '-d', '1', '-a', '-o', '/run/sidecar.pb.gz'];
    const sidecar = await startRunc(sandbox, 'sidecar', '/', command, (config) => {
      const held = CAPABILITIES.map((name) => `CAP_${name.toUpperCase()}`);
      config.process.capabilities = { bounding: held, effective: held, permitted: held };
      config.linux.namespaces = [
        { type: 'pid', path: `/proc/${pid}/ns/pid` },
        { type: 'mount' },
        { type: 'uts' },
        { type: 'cgroup' },
      ];
      // An overlay does not show what is mounted below its layer.
      for (const source of [process.execPath, ROOT])
        config.mounts.push({ source, destination: source, options: ['bind', 'ro'] });
      config.mounts.push({ source: '/run/output', destination: '/run', options: ['bind'] });
    });
    expect(await sidecar.done).toMatchObject({ status: 0 });
    const profile = await loadFromSandbox(sandbox, '/run/output/sidecar.pb.gz');
    expect(targetThreads(profile).map(({ pid }) => pid)).toEqual(Array(8).fill(1));
    expect(shareOfStacks(profile, /^_start;.*;main;rebuild_index;/)).toBeGreaterThan(0.05);
  });

  it("do not lend the profiler's capabilities to a command", async () => {
    const command = ['sh', '-c', 'grep -E "^Cap(Prm|Amb)" /proc/$$/status; ls -l /proc/$$/fd'];
    const output = await sandbox.run([
      ...AS_NOBODY,
      process.execPath,
      WALLPROF,
      'record',
      '-o',
      '/var/tmp/launched',
      '--',
      ...command,
    ]);
    expect(output).toMatch(/^CapPrm:\s0+\nCapAmb:\s0+\n/);
    expect(output).not.toMatch(/bpf|perf_event/);
  });
});
