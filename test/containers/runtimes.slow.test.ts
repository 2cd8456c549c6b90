import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { startPod } from '../support/containers/cri';
import {
  buildRoot,
  installRuntimes,
  packRoot,
  startContainerd,
  startDockerd,
  startRunc,
} from '../support/containers/runtimes';
import { buildWorkload, scratchDirectory, until } from '../support/programs';
import { openSandbox, type Sandbox } from '../support/sandbox';
import {
  processNames,
  recordInSandbox,
  shareOfStacks,
  targetThreads,
  watchInSandbox,
} from '../support/sandbox-recordings';
import { openTerminal, wallprofLine } from '../support/terminal';

const scratch = scratchDirectory();
const IMAGE = 'docker.io/library/app:1';
const CONVOY = ['/app/convoy', '600'];
const CONVOY_THREADS = 8;

describeWithBpf('real container runtimes', () => {
  let sandbox: Sandbox;
  let apiPod: Awaited<ReturnType<typeof startPod>>;
  const run = (engine, name, command, flags = ['--network=none']) =>
    sandbox.run([engine, 'run', '--detach', '--pull=never', '--name', name, ...flags, IMAGE, ...command]);
  const containersOf = (profile) => [...new Set(targetThreads(profile).map(({ container }) => container))];

  // The same program runs in every container and outside them all, so only the filter can tell them apart.
  beforeAll(async () => {
    sandbox = await openSandbox({ privateNetwork: true });
    installRuntimes(sandbox);
    const convoy = buildWorkload('convoy.c');
    const programs = {
      '/app/convoy': convoy,
      '/app/phases': buildWorkload('phases.c'),
      '/app/crowd': buildWorkload('crowd.c'),
    };
    const root = buildRoot(join(scratch, 'root'), {
      ...programs,
      '/app/sleep': '/bin/sleep',
      '/app/tail': '/usr/bin/tail',
    });
    const archive = packRoot(root);
    await startContainerd(sandbox, IMAGE);
    await startDockerd(sandbox);
    for (const engine of ['docker', 'podman'])
      await sandbox.run([engine, 'import', '-c', 'CMD ["/app/sleep","600"]', archive, IMAGE]);
    await sandbox.run(['docker', 'save', IMAGE, '-o', '/run/image.tar']);
    for (const namespace of ['default', 'k8s.io'])
      await sandbox.run(['ctr', '-n', namespace, 'images', 'import', '/run/image.tar']);

    sandbox.start([convoy, 600]);
    await startRunc(sandbox, 'under-runc', root, CONVOY);
    await run('docker', 'under-docker', CONVOY);
    await run('podman', 'under-podman', CONVOY);
    await sandbox.run(['ctr', 'run', '--detach', '--null-io', IMAGE, 'under-containerd', ...CONVOY]);
    await sandbox.run(['podman', 'pod', 'create', '--name', 'blog', '--network=none', '--infra-image', IMAGE]);
    await run('podman', 'writer', CONVOY, ['--pod', 'blog']);
    apiPod = await startPod(sandbox, 'shop', 'api-7d9f');
    await apiPod.startContainer('server', IMAGE, CONVOY);
    await (await startPod(sandbox, 'staging', 'api-7d9f')).startContainer('server', IMAGE, [
      '/app/tail',
      '-f',
      '/app/tail',
    ]);
  });
  afterAll(() => sandbox?.close());

  it.each([
    ['under-runc', { name: 'under-runc', runtime: 'runc' }],
    ['under-d', { name: 'under-docker', runtime: 'docker', image: expect.stringContaining('app:1') }],
    ['under-podman', { name: 'under-podman', runtime: 'podman', image: IMAGE }],
    ['under-containerd', { name: 'under-containerd', runtime: 'containerd' }],
    [
      'shop/api-7d9f/server',
      { name: 'server', runtime: 'containerd', image: IMAGE, pod: 'api-7d9f', namespace: 'shop' },
    ],
  ])('profiles --container %s alone, with whole named stacks', async (name, container) => {
    const { profile } = await recordInSandbox(sandbox, ['--container', name]);
    const threads = targetThreads(profile);
    expect(threads).toHaveLength(CONVOY_THREADS);
    for (const thread of threads) expect(thread).toMatchObject({ container, innerPid: 1, pid: threads[0].pid });
    expect(threads[0].pid).toBeGreaterThan(1);
    expect(shareOfStacks(profile, /^_start;.*;main;rebuild_index;/)).toBeGreaterThan(0.05);
    expect(shareOfStacks(profile, /^(_start;.*;main|[^[;]+;[^;]+;(reader|idler))(;|$)/)).toBeGreaterThan(0.98);
  });

  it("profiles a Kubernetes pod, and a container that joins it, but not its namesake's", async () => {
    const watch = await watchInSandbox(sandbox, ['--pod', 'shop/api']);
    await apiPod.startContainer('logger', IMAGE, ['/app/sleep', '600']);
    await watch.untilProcess('sleep', 2);
    const profile = await watch.stop();
    expect(
      containersOf(profile)
        .map(({ namespace, name }) => `${namespace}/${name}`)
        .sort(),
    ).toEqual(['shop/POD', 'shop/logger', 'shop/server']);
    expect(processNames(profile)).not.toContain('tail');
  });

  it("profiles a Podman pod, and asks Podman's socket when there is one", async () => {
    const { profile } = await recordInSandbox(sandbox, ['--pod', 'blog']);
    expect(containersOf(profile).map(({ pod }) => pod)).toEqual(['blog', 'blog']);
    expect(processNames(profile)).toEqual(['convoy', 'sleep']);

    // The socket alone knows the name of a pod that has another host name.
    await sandbox.run([
      'podman',
      'pod',
      'create',
      '--name',
      'wiki',
      '--hostname',
      'other',
      '--network=none',
      '--infra-image',
      IMAGE,
    ]);
    await run('podman', 'editor', [], ['--pod', 'wiki']);
    const CONTAINER_HOST = 'unix:///run/podman-api.sock';
    sandbox.start(['podman', 'system', 'service', '--time', 5, CONTAINER_HOST]);
    await until(
      async () => (await sandbox.start(['podman', '--url', CONTAINER_HOST, 'ps']).done).status === 0,
      'the socket',
    );
    expect((await sandbox.wallprof(['list', 'containers'], { CONTAINER_HOST })).stdout).toMatch(/^editor +wiki /m);
  });

  it('lists the candidates for an ambiguous or unknown name, and takes a prefix of an id', async () => {
    const attempt = async (...target) => (await sandbox.wallprof(['record', '-o', '/run/unused', ...target])).stderr;
    expect(await attempt('--container', 'under')).toMatch(/matches 4 containers[^$]*under-docker +\(docker \w{12}\)/);
    expect(await attempt('--pod', 'api-7d9f')).toMatch(/matches 2 pods[^$]*shop\/api-7d9f\s+staging\/api-7d9f/);
    expect(await attempt('--container', 'database')).toMatch(/no running container matches 'database'[^$]*under-runc/);
    const id = await sandbox.run(['docker', 'inspect', '--format', '{{.Id}}', 'under-docker']);
    expect((await sandbox.wallprof(['doctor', '--container', id.slice(0, 8)])).stdout).toContain(
      'container under-docker: 1 process',
    );
  });

  it('takes in docker exec, and follows a restart and a replacement', async () => {
    const first = await run('docker', 'web', []);
    const watch = await watchInSandbox(sandbox, ['--container', 'web']);
    await sandbox.run(['docker', 'exec', 'web', '/app/phases', '0.3']);
    await sandbox.run(['docker', 'restart', '--time', 0, 'web']);
    await watch.untilProcess('sleep', 2);
    await sandbox.run(['docker', 'rm', '--force', 'web']);
    const second = await run('docker', 'web', ['/app/tail', '-f', '/app/tail']);
    await watch.untilProcess('tail');
    const profile = await watch.stop();
    const mains = targetThreads(profile).filter(({ pid, tid, name }) => pid === tid && !name.startsWith('runc'));
    expect(mains.map(({ name, container }) => `${name} ${container.name} ${container.id}`).sort()).toEqual([
      `phases web ${first}`,
      `sleep web ${first}`,
      `sleep web ${first}`,
      `tail web ${second}`,
    ]);
    expect(shareOfStacks(profile, /^_start;.*;main;compute/)).toBeGreaterThan(0);
  });

  it('says first that a container with --cpus 0.2 is throttled by its quota', async () => {
    // A container that cannot even get its quota from a busy machine is never throttled.
    sandbox.setCpuWeight(50);
    onTestFinished(() => sandbox.setCpuWeight(1));
    await run('docker', 'limited', ['/app/crowd', '60'], ['--network=none', '--cpus', '0.2']);
    onTestFinished(() => sandbox.run(['docker', 'rm', '--force', 'limited']));
    const { path } = await recordInSandbox(sandbox, ['--container', 'limited', '-d', 3]);
    const { stdout } = await sandbox.wallprof(['report', path]);
    expect(stdout).toMatch(/^1\. Container limited was throttled by its CPU quota/m);
  });

  it('offers the containers in a terminal, and watches the one that is chosen', async () => {
    const terminal = await openTerminal({ width: 110, height: 30, env: sandbox.env, prefix: sandbox.entering });
    onTestFinished(terminal.close);
    terminal.run(wallprofLine([]));
    await terminal.shows('under-podman');
    terminal.type('under-dock');
    await terminal.shows(/ 1 of \d+/);
    terminal.press('Enter');
    const screen = await terminal.shows(/waiting for cache_lock,\s+held\s+by\s+rebuild_index/);
    expect(screen).toMatch(/▾ under-docker .*\n +▾ convoy ×8 /);
    terminal.type('q');
    await terminal.shows('ready>');
  });

  it('labels every container in a profile of everything', async () => {
    const { path } = await recordInSandbox(sandbox, ['--all']);
    const { stdout } = await sandbox.wallprof(['report', path, '--view', 'threads', '--json', '--process', '^convoy$']);
    const names = JSON.parse(stdout).threads.map(({ container = 'none' }) => container);
    const expected = ['none', 'server', 'under-containerd', 'under-docker', 'under-podman', 'under-runc', 'writer'];
    expect(names.sort()).toEqual(expected.flatMap((name) => Array(CONVOY_THREADS).fill(name)));
  });
});
