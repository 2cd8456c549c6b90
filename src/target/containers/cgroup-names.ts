const RUNTIME_BY_PREFIX: Readonly<Record<string, string>> = {
  docker: 'docker',
  libpod: 'podman',
  crio: 'cri-o',
  'cri-containerd': 'containerd',
  nerdctl: 'containerd',
};

/**
 * The container that one step of a cgroup path is named after: `ID` and `libpod-ID` under the cgroupfs driver,
 * `docker-ID.scope` under systemd's, and `x.slice:cri-containerd:ID` where the two are mixed up.
 */
export function containerNamedBy(cgroupName: string): { id: string; runtime?: string } | undefined {
  const match = /^(?:(?:.*:)?([\w-]+)[-:])?([0-9a-f]{64})(?:\.scope)?$/.exec(cgroupName);
  // The monitor of a container has a cgroup beside it, with the same id.
  if (!match || match[1]?.endsWith('conmon')) return undefined;
  return {
    id: match[2],
    runtime: Object.hasOwn(RUNTIME_BY_PREFIX, match[1]) ? RUNTIME_BY_PREFIX[match[1]] : undefined,
  };
}

/** Whether this is the cgroup that the kubelet makes for a pod, above those of its containers. */
export function isPodCgroup(cgroupName: string): boolean {
  return /(^|-)pod[0-9a-f_-]{32,36}(\.slice)?$/.test(cgroupName);
}

/** An OCI `cgroupsPath` as a path. The systemd driver spells it `slice:prefix:name`, and nests `a-b.slice` in `a.slice`. */
export function expandCgroupsPath(cgroupsPath: string): string {
  const match = /^([^:/]*):([^:/]*):([^:/]+)$/.exec(cgroupsPath);
  if (!match) return cgroupsPath;
  const [, slice, prefix, name] = match;
  const words = (slice || 'system.slice')
    .replace(/\.slice$/, '')
    .split('-')
    .filter(Boolean);
  const slices = words.map((_, index) => `${words.slice(0, index + 1).join('-')}.slice`);
  return ['', ...slices, name.endsWith('.slice') ? name : `${prefix}-${name}.scope`].join('/');
}
