import { copyFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { openSandbox, type Sandbox } from '../support/sandbox';
import { processNames, recordInSandbox, watchInSandbox } from '../support/sandbox-recordings';

const BRIEFLY = ['-d', '200ms'];

describeWithBpf('targets that cover many processes', () => {
  let sandbox: Sandbox;

  /** A process that sleeps under the given name. */
  function sleeper(name, cgroups = [], wrapper = []) {
    copyFileSync('/bin/sleep', sandbox.path(`/var/tmp/${name}`));
    return sandbox.startInCgroups(cgroups, [...wrapper, `/var/tmp/${name}`, 300]);
  }
  const slice = (path) => `${sandbox.unified}/system.slice/${path}`;
  const namesIn = async (args) => processNames((await recordInSandbox(sandbox, args)).profile);

  async function namesWithLatecomer(target, name, cgroups) {
    const watch = await watchInSandbox(sandbox, target);
    await sleeper(name, cgroups);
    await watch.untilProcess(name);
    return processNames(await watch.stop());
  }

  beforeAll(async () => {
    sandbox = await openSandbox();
    await sleeper('web', [slice('web.service')]);
    await sleeper('web-sibling', [slice('web.service-2.service')]);
    await sleeper('guest', [], ['setpriv', '--reuid', 1234]);
    await sleeper('a-name-that-the-kernel-cuts');
    if (sandbox.legacy) await sleeper('legacy', [`${sandbox.legacy}/old/child`]);
  });
  afterAll(() => sandbox?.close());

  it('takes a unit, with a cgroup made in it later', async () => {
    const names = await namesWithLatecomer(['--unit', 'web'], 'worker', [slice('web.service/workers')]);
    expect(names.filter((name) => name !== 'sh')).toEqual(['web', 'worker']);
  });

  it('takes a cgroup of version 1 by its list of processes', async ({ skip }) => {
    skip(!sandbox.legacy, 'this machine has only cgroup v2');
    expect(await namesIn(['--cgroup', '/old', ...BRIEFLY])).toEqual(['legacy']);
  });

  it('takes a user', async () => {
    expect(await namesIn(['-u', 1234, ...BRIEFLY])).toEqual(['guest']);
  });

  it('takes a name, in full and later too', async () => {
    expect(await namesWithLatecomer(['--name', 'cuts$'], 'late-cuts')).toEqual(['a-name-that-the', 'late-cuts']);
  });

  it('takes everything in its PID namespace but itself', async () => {
    const names = await namesIn(['-a', ...BRIEFLY]);
    expect(names).toEqual(expect.arrayContaining(['web', 'web-sibling', 'guest', 'cat']));
    expect(names.join()).not.toMatch(/node|wallprof|nsenter/);
  });

  it('does not take a stranger that gets the pid of a target that has exited', async () => {
    const [short, long] = [await sleeper('short-lived'), await sleeper('long-lived')];
    const watch = await watchInSandbox(sandbox, ['-p', `${short.innerPid},${long.innerPid}`]);
    await sandbox.run(['sh', '-c', `kill ${short.innerPid}`]);
    await short.done;
    // The kernel is told of the scope once a second.
    await watch.untilIntervals(6);
    copyFileSync('/bin/sleep', sandbox.path('/var/tmp/stranger'));
    const nextPid = `mkdir /run/proc; mount -t proc proc /run/proc; echo ${short.innerPid - 1} >/run/proc/sys/kernel/ns_last_pid`;
    const pid = await sandbox.run(['sh', '-c', `${nextPid}; /var/tmp/stranger 300 >/dev/null 2>&1 & echo $!`]);
    expect(Number(pid)).toBe(short.innerPid);
    await watch.untilIntervals(6);
    expect(processNames(await watch.stop())).toEqual(['long-lived', 'short-lived']);
  });

  it.each([
    [['--unit', 'we'], /no running unit matches 'we'[^$]*web\.service/],
    [['--cgroup', '/absent'], /no such cgroup/],
    [['--cgroup', '/system.slice/..'], /no such cgroup/],
    [['--cgroup', '/etc'], /no such cgroup/],
    [['--name', 'tmp/guest'], /no process has a name[^$]*arguments of these:\s+-p \d+ +\/var\/tmp\/guest 300/],
  ])('explains %j', async (target, message) => {
    const { status, stderr } = await sandbox.wallprof(['record', '-o', '/run/unused', ...target]);
    expect(stderr).toMatch(message);
    expect(status).toBe(1);
  });
});
