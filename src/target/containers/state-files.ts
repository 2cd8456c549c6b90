import { join } from 'node:path';
import { listOptional } from '../../host/optional-files';
import { withAnnotations } from './annotations';
import { expandCgroupsPath } from './cgroup-names';
import type { KnownContainer } from './known-container';
import { listAt, parseJson, readJson, textAt, valueAt } from './untrusted-json';

/** Stopped containers can number thousands, so their files are read only for the ids that pass this. */
export type IdFilter = (id: string) => boolean;

/** DATA_ROOT/containers/ID/config.v2.json */
export function readDockerState(dataRoot: string, hasCgroup: IdFilter): KnownContainer[] {
  return listOptional(join(dataRoot, 'containers'))
    .filter(hasCgroup)
    .flatMap((id) => {
      const config = readJson(join(dataRoot, 'containers', id, 'config.v2.json'));
      if (!config) return [];
      const name = textAt(config, 'Name')?.replace(/^\//, '');
      const image = textAt(config, 'Config', 'Image');
      return withAnnotations({ id, name, image, runtime: 'docker' }, valueAt(config, 'Config', 'Labels'));
    });
}

/** The store that Podman and CRI-O share: ROOT/DRIVER-containers/{containers.json,ID/userdata/config.json} */
export function readContainerStorage(root: string, hasCgroup: IdFilter): KnownContainer[] {
  const stores = listOptional(root).filter((name) => name.endsWith('-containers'));
  return stores.flatMap((store) => {
    const indexes = ['containers.json', 'volatile-containers.json'];
    const entries = indexes.flatMap((index) => listAt(readJson(join(root, store, index))));
    const nameOf = new Map(entries.map((entry) => [textAt(entry, 'id'), textAt(entry, 'names', 0)]));
    return entries.flatMap((entry) => {
      const id = textAt(entry, 'id');
      if (!id || !hasCgroup(id)) return [];
      const annotations = valueAt(readJson(join(root, store, id, 'userdata/config.json')), 'annotations');
      const isCrio = textAt(annotations, 'io.kubernetes.pod.name') !== undefined;
      const image = textAt(parseJson(textAt(entry, 'metadata')), 'image-name');
      return withAnnotations({ id, name: nameOf.get(id), image, runtime: isCrio ? 'cri-o' : 'podman' }, annotations);
    });
  });
}

/** STATE/io.containerd.runtime.v2.task/NAMESPACE/ID/config.json, which exists while the task does. */
export function readContainerdState(stateDirectory: string): KnownContainer[] {
  const tasks = join(stateDirectory, 'io.containerd.runtime.v2.task');
  return listOptional(tasks).flatMap((namespace) =>
    listOptional(join(tasks, namespace)).flatMap((id) => {
      const config = readJson(join(tasks, namespace, id, 'config.json'));
      if (!config) return [];
      const cgroupPath = expandCgroupsPath(textAt(config, 'linux', 'cgroupsPath') ?? '');
      const runtime = namespace === 'moby' ? 'docker' : 'containerd';
      return withAnnotations({ id, runtime, cgroupPath }, valueAt(config, 'annotations'));
    }),
  );
}

/** ROOT/ID/state.json */
export function readRuncState(root: string): KnownContainer[] {
  return listOptional(root).flatMap((id) => {
    const state = readJson(join(root, id, 'state.json'));
    if (!state) return [];
    const directory = textAt(state, 'cgroup_paths', '') ?? textAt(state, 'cgroup_paths', 'pids') ?? '';
    const cgroupPath = directory.replace(/^\/sys\/fs\/cgroup(\/(unified|pids)(?=\/))?/, '');
    const labels = listAt(state, 'config', 'labels').map((label) => String(label).split(/=(.*)/s));
    return withAnnotations({ id, runtime: 'runc', cgroupPath }, Object.fromEntries(labels));
  });
}
