import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { createConnection } from 'node:net';
import protobuf from 'protobufjs';
import type { Sandbox } from '../sandbox';
import { CONTAINERD_SOCKET } from './runtimes';

/** The few fields of the Container Runtime Interface that starting a pod needs. */
const { root: CRI } = protobuf.parse(`
  syntax = "proto3";
  message Metadata { string name = 1; string uid = 2; string namespace = 3; }
  message Namespaces { int32 network = 1; int32 pid = 2; }
  message PodSecurity { Namespaces namespaces = 1; }
  message LinuxPod { string cgroupParent = 1; PodSecurity security = 2; }
  message Pod { Metadata metadata = 1; LinuxPod linux = 8; }
  message Image { string image = 1; }
  message ContainerSecurity { Namespaces namespaces = 3; }
  message LinuxContainer { ContainerSecurity security = 2; }
  message Container { Metadata metadata = 1; Image image = 2; repeated string command = 3; LinuxContainer linux = 15; }
  message RunPodSandbox { Pod pod = 1; }
  message CreateContainer { string podId = 1; Container container = 2; Pod pod = 3; }
  message StartContainer { string id = 1; }
  message Answer { string id = 1; }
`);

const NODE_NETWORK_AND_OWN_PIDS = { security: { namespaces: { network: 2, pid: 1 } } };

async function call(sandbox: Sandbox, method: string, request: object): Promise<string> {
  const session = connect('http://containerd', {
    createConnection: () => createConnection(sandbox.path(CONTAINERD_SOCKET)),
  });
  const message = CRI.lookupType(method).encode(request).finish();
  const frameHeader = Buffer.alloc(5);
  frameHeader.writeUInt32BE(message.length, 1);
  const stream = session.request({
    ':method': 'POST',
    ':path': `/runtime.v1.RuntimeService/${method}`,
    'content-type': 'application/grpc',
  });
  const status = {};
  const chunks: Buffer[] = [];
  for (const event of ['response', 'trailers']) stream.on(event, (headers) => Object.assign(status, headers));
  stream.on('data', (chunk) => chunks.push(chunk)).end(Buffer.concat([frameHeader, message]));
  await once(stream, 'end');
  session.close();
  if (status['grpc-status'] !== '0') throw new Error(`${method}: ${status['grpc-message']}`);
  return CRI.lookupType('Answer').decode(Buffer.concat(chunks).subarray(5)).id;
}

/** Has the sandbox's containerd start a pod, with the calls that the kubelet makes. */
export async function startPod(sandbox: Sandbox, namespace: string, name: string) {
  const uid = randomUUID();
  const linux = { cgroupParent: `/kubepods/besteffort/pod${uid}`, ...NODE_NETWORK_AND_OWN_PIDS };
  const pod = { metadata: { name, uid, namespace }, linux };
  const podId = await call(sandbox, 'RunPodSandbox', { pod });
  return {
    async startContainer(containerName: string, image: string, command: string[]): Promise<void> {
      const container = {
        metadata: { name: containerName },
        image: { image },
        command,
        linux: NODE_NETWORK_AND_OWN_PIDS,
      };
      await call(sandbox, 'StartContainer', { id: await call(sandbox, 'CreateContainer', { podId, container, pod }) });
    },
  };
}
