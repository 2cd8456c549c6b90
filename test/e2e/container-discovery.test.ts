// Runtimes that cannot run here are stood in for by their state files and sockets, laid out as theirs are. The cgroups
// and the processes in them are real. test/containers has the runtimes that can run.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { describeWithBpf } from '../support/bpf';
import { openSandbox, type Sandbox } from '../support/sandbox';

const idOf = (name) => createHash('sha256').update(name).digest('hex');
const POD_SLICE = 'kubepods.slice/kubepods-pod5b5e07db_f1b9_4530_81ef_b7d04d66b83e.slice';
const USER_SLICE = 'user.slice/user-1234.slice/user@1234.service/user.slice';

describeWithBpf('finding containers', () => {
  let sandbox: Sandbox;
  const pids = {};

  async function occupy(name, cgroup, hierarchy = sandbox.unified) {
    pids[name] = (await sandbox.startInCgroups([`${hierarchy}/${cgroup}`], ['sleep', 300])).innerPid;
  }

  function store(root, containers) {
    const index = containers.map(({ key, name, image }) => ({
      id: idOf(key),
      names: [name],
      metadata: JSON.stringify({ 'image-name': image }),
    }));
    sandbox.write(`${root}/overlay-containers/containers.json`, index);
    for (const { key, annotations } of containers) {
      sandbox.write(`${root}/overlay-containers/${idOf(key)}/userdata/config.json`, { annotations });
    }
  }

  async function list(env = {}) {
    const { status, stdout, stderr } = await sandbox.wallprof(['list', 'containers', '--json'], env);
    expect(status).toBe(0);
    const { containers } = JSON.parse(stdout);
    return { stderr, containers, withKey: (key) => containers.find(({ id }) => id === idOf(key)) };
  }

  async function serve(socket, listener) {
    const server = createServer(listener);
    await once(server.listen(sandbox.path(socket)), 'listening');
    onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
    return `unix://${socket}`;
  }

  beforeAll(async () => {
    sandbox = await openSandbox();
    const ofPod = { 'io.kubernetes.pod.name': 'api-7d9f', 'io.kubernetes.pod.namespace': 'shop' };
    const crio = (type, name) => ({
      ...ofPod,
      'io.kubernetes.cri-o.ContainerType': type,
      'io.kubernetes.container.name': name,
    });
    store('/var/lib/containers/storage', [
      { key: 'crio', name: 'k8s_api_api-7d9f_shop_5b5e_0', image: 'shop/api:2', annotations: crio('container', 'api') },
      { key: 'crio pause', name: 'k8s_POD_api-7d9f_shop_5b5e_0', annotations: crio('sandbox', 'POD') },
      { key: 'stopped', name: 'stopped' },
    ]);
    sandbox.write('/etc/passwd', 'root:x:0:0::/run/home:/bin/sh\nada:x:1234:1234::/var/ada:/bin/sh\n');
    mkdirSync(sandbox.path('/run/user/1234'), { recursive: true });
    store('/var/ada/.local/share/containers/storage', [{ key: 'rootless', name: 'blog', image: 'localhost/blog' }]);
    sandbox.write('/etc/docker/daemon.json', { 'data-root': '/var/moved' });
    sandbox.write(`/var/moved/containers/${idOf('docker')}/config.v2.json`, {
      Name: '/on-disk',
      Config: { Image: 'web:1' },
    });
    sandbox.write(`/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/${idOf('k3s')}/config.json`, {
      annotations: {
        'io.kubernetes.cri.container-name': 'api',
        'io.kubernetes.cri.sandbox-name': 'api-11aa',
        'io.kubernetes.cri.sandbox-namespace': 'staging',
      },
    });
    await Promise.all([
      occupy('crio', `${POD_SLICE}/crio-${idOf('crio')}.scope/container`),
      occupy('conmon', `${POD_SLICE}/crio-conmon-${idOf('crio')}.scope`),
      occupy('crio pause', `${POD_SLICE}/crio-${idOf('crio pause')}.scope`),
      occupy('k3s', `kubepods.slice/cri-containerd-${idOf('k3s')}.scope`),
      occupy('rootless', `${USER_SLICE}/libpod-${idOf('rootless')}.scope/container`),
      occupy('docker', `system.slice/docker-${idOf('docker')}.scope`),
      occupy('nameless', `docker/${idOf('nameless')}`, sandbox.legacy ?? sandbox.unified),
    ]);
  });
  afterAll(() => sandbox?.close());

  it('reads state files under the systemd layout, rootful and rootless', async () => {
    const { containers, withKey, stderr } = await list();
    expect(withKey('crio')).toMatchObject({
      name: 'api',
      runtime: 'cri-o',
      pod: 'api-7d9f',
      namespace: 'shop',
      image: 'shop/api:2',
      pid: pids.crio,
      processCount: 1,
    });
    expect(withKey('k3s')).toMatchObject({ name: 'api', runtime: 'containerd', pod: 'api-11aa', namespace: 'staging' });
    expect(withKey('rootless')).toMatchObject({ name: 'blog', runtime: 'podman', pid: pids.rootless });
    expect(withKey('docker')).toMatchObject({ name: 'on-disk', runtime: 'docker', image: 'web:1' });
    expect(withKey('nameless')).toMatchObject({ name: idOf('nameless').slice(0, 12), pid: pids.nameless });
    expect(containers).toHaveLength(5);
    expect(stderr).toBe('');
  });

  it("prefers an engine's own answer, leaves out what is not on this machine, and shows names as text", async () => {
    const answer = [
      { Id: idOf('docker'), Names: ['/proxy/link', '/web\x1b[2J'], Image: 'web:2' },
      { Id: idOf('remote'), Names: ['/remote'] },
      null,
    ];
    const DOCKER_HOST = await serve('/run/custom.sock', (_, response) => response.end(JSON.stringify(answer)));
    const { stdout } = await sandbox.wallprof(['list', 'containers'], { DOCKER_HOST });
    expect(stdout).toMatch(new RegExp(`^web\\\\x1b\\[2J .* ${pids.docker} .* web:2 +docker `, 'm'));
    expect(stdout).not.toContain('remote');
  });

  it('gets by with a warning when engines hang or refuse', async () => {
    await serve('/run/docker.sock', () => {});
    const CONTAINER_HOST = await serve('/run/refusing.sock', (_, response) => response.writeHead(500).end());
    const { stderr, withKey } = await list({ CONTAINER_HOST });
    expect(stderr).toMatch(/cannot ask docker at unix:\/\/\/run\/docker.sock .*no answer in/);
    expect(stderr).toMatch(/cannot ask podman .*status 500/);
    expect(withKey('docker').name).toBe('on-disk');
  });

  it('gets by with an absent engine and damaged state files', async () => {
    const tasks = '/run/containerd/io.containerd.runtime.v2.task/default';
    sandbox.write(`${tasks}/cut/config.json`, '{"annotations": {"a');
    sandbox.write(`${tasks}/odd/config.json`, { annotations: 7, linux: { cgroupsPath: ['/'] } });
    sandbox.write(`${tasks}/everything/config.json`, { linux: { cgroupsPath: '//.' } });
    mkdirSync(sandbox.path(`${tasks}/pipe`));
    execFileSync('mkfifo', [sandbox.path(`${tasks}/pipe/config.json`)]);
    const { containers, stderr } = await list({ DOCKER_HOST: 'unix:///run/absent.sock' });
    expect(stderr).toContain('there is no such socket');
    expect(containers).toHaveLength(5);
  });
});
