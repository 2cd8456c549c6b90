import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, until } from '../programs';
import type { Sandbox } from '../sandbox';

export const CONTAINERD_SOCKET = '/run/containerd/containerd.sock';

/** Puts Debian's Docker, containerd and Podman on the sandbox's PATH. They keep their state in its scratch /run and /var. */
export function installRuntimes(sandbox: Sandbox): void {
  const fetch = join(ROOT, 'test/support/containers/fetch-runtimes');
  const tools = execFileSync(fetch, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
  sandbox.env.PATH = `${tools}/usr/bin:${tools}/usr/sbin:${sandbox.env.PATH}`;
  sandbox.env.LD_LIBRARY_PATH = `${tools}/usr/lib/x86_64-linux-gnu`;
  cpSync(`${tools}/etc/containers/policy.json`, sandbox.path('/etc/containers/policy.json'));
  sandbox.write(
    '/etc/containers/containers.conf',
    // Podman's own limits are higher than a root without CAP_SYS_RESOURCE may set.
    `[containers]
     default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
     [engine]
     cgroup_manager = "cgroupfs"
     events_logger = "none"
     runtime = "runc"
     conmon_path = ["${tools}/usr/bin/conmon"]`,
  );
  sandbox.write(
    '/etc/containers/storage.conf',
    '[storage]\ndriver = "overlay"\nrunroot = "/run/containers/storage"\ngraphroot = "/var/lib/containers/storage"\n',
  );
}

async function untilAnswers(sandbox: Sandbox, daemon: ReturnType<Sandbox['start']>, question: string[]): Promise<void> {
  await until(
    async () => {
      if (daemon.child.exitCode !== null) throw new Error(`the daemon has ended:\n${daemon.output.stderr}`);
      return (await sandbox.start(question).done).status === 0;
    },
    `an answer to ${question.join(' ')}`,
  );
}

/** `pauseImage` is the image that its CRI plugin starts to hold a pod's namespaces. */
export async function startContainerd(sandbox: Sandbox, pauseImage = ''): Promise<void> {
  sandbox.write(
    '/etc/containerd/config.toml',
    `version = 2
     disabled_plugins = ["io.containerd.internal.v1.opt"]
     [plugins."io.containerd.grpc.v1.cri"]
     sandbox_image = "${pauseImage}"
     restrict_oom_score_adj = true
     disable_apparmor = true`,
  );
  await untilAnswers(sandbox, sandbox.start(['containerd']), ['test', '-S', CONTAINERD_SOCKET]);
}

/** Needs containerd, and a sandbox with a network of its own. */
export async function startDockerd(sandbox: Sandbox): Promise<void> {
  const withoutNetwork = [
    '--iptables=false',
    '--ip6tables=false',
    '--ip-forward=false',
    '--ip-masq=false',
    '--bridge=none',
  ];
  const daemon = sandbox.start(['dockerd', '--containerd', CONTAINERD_SOCKET, ...withoutNetwork]);
  await untilAnswers(sandbox, daemon, ['docker', 'version']);
}

/** Copies programs, each with the libraries that it needs, to their places in a new root file system. */
export function buildRoot(directory: string, programs: Record<string, string>): string {
  const place = (from: string, to: string) => {
    mkdirSync(dirname(join(directory, to)), { recursive: true });
    cpSync(from, join(directory, to), { dereference: true });
  };
  for (const [inside, program] of Object.entries(programs)) {
    place(program, inside);
    const headers = execFileSync('readelf', ['--program-headers', program], { encoding: 'utf8' });
    const loader = /program interpreter: (.*)\]/.exec(headers)?.[1];
    if (!loader) continue;
    const libraries = execFileSync(loader, ['--list', program], { encoding: 'utf8' }).match(/\/\S+/g) ?? [];
    for (const library of [loader, ...libraries]) place(library, library);
  }
  mkdirSync(join(directory, 'tmp'), { recursive: true });
  return directory;
}

/** Packs a root file system for `docker import` and `podman import`. */
export function packRoot(directory: string): string {
  execFileSync('tar', ['-C', directory, '-cf', `${directory}.tar`, '.']);
  return `${directory}.tar`;
}

/** Starts `args` under bare runc, on an overlay of `root`. `adjust` may change the OCI configuration first. */
export async function startRunc(
  sandbox: Sandbox,
  name: string,
  root: string,
  args: string[],
  adjust = (_config) => {},
) {
  const bundle = `/run/bundles/${name}`;
  for (const part of ['rootfs', 'upper', 'work']) mkdirSync(sandbox.path(`${bundle}/${part}`), { recursive: true });
  const layers = `lowerdir=${root},upperdir=${bundle}/upper,workdir=${bundle}/work`;
  await sandbox.run(['mount', '-t', 'overlay', 'none', '-o', layers, `${bundle}/rootfs`]);
  await sandbox.run(['runc', 'spec', '--bundle', bundle]);
  const config = JSON.parse(await sandbox.run(['cat', `${bundle}/config.json`]));
  Object.assign(config.process, { terminal: false, args, rlimits: [] });
  config.root.readonly = false;
  config.linux.cgroupsPath = `/${name}`;
  adjust(config);
  sandbox.write(`${bundle}/config.json`, config);
  const running = sandbox.start(['runc', 'run', '--bundle', bundle, name]);
  const hasStarted = async () => (await sandbox.start(['runc', 'state', name]).done).stdout.includes('"running"');
  await until(async () => running.child.exitCode !== null || (await hasStarted()), `container ${name}`);
  if (running.child.exitCode) throw new Error(`container ${name} failed:\n${(await running.done).stderr}`);
  return running;
}
