import { SocketAddress } from 'node:net';
import {
  RESOURCE_DEVICE,
  RESOURCE_FILE,
  RESOURCE_FUTEX_IN_HEAP,
  RESOURCE_FUTEX_IN_SHARED_MEMORY,
  RESOURCE_FUTEX_IN_STACK,
  RESOURCE_PIPE,
  RESOURCE_SOCKET,
} from '../../loader/abi';
import type { Resource } from '../../loader/records';

const AF_UNIX = 1;
const AF_INET = 2;
const AF_INET6 = 10;
const AF_NETLINK = 16;
const PROTOCOLS: Readonly<Record<number, string>> = { 1: 'tcp', 2: 'udp' };

function hostAndPort({ family, address, port }: Resource['socket']): string {
  if (family === AF_INET) return `${address.subarray(0, 4).join('.')}:${port}`;
  const groups = address.toString('hex').replace(/(.{4})(?!$)/g, '$1:');
  const host = new SocketAddress({ address: groups, family: 'ipv6' }).address;
  return host.startsWith('::ffff:') && host.includes('.')
    ? `${host.slice('::ffff:'.length)}:${port}`
    : `[${host}]:${port}`;
}

function socketName(socket: Resource['socket'], isListener: boolean): string {
  const side = socket.accepted && !isListener ? 'client of ' : '';
  if (socket.family === AF_UNIX) {
    const path = socket.path.replace(/^\0/, '@').replace(/\0.*/s, '');
    return path ? `unix ${side}${path}` : 'unix socket';
  }
  if (socket.family === AF_INET || socket.family === AF_INET6) {
    const protocol = PROTOCOLS[socket.type] ?? 'ip';
    return `${protocol} ${protocol === 'tcp' ? side : ''}${hostAndPort(socket)}`;
  }
  return socket.family === AF_NETLINK ? 'netlink socket' : 'socket';
}

/** `fsync /var/lib/app/wal`, `read tcp 127.0.0.1:5432`; empty for what is no descriptor. */
export function descriptorName(syscall: string | undefined, resource: Resource | undefined): string {
  if (!resource || !syscall) return '';
  if (resource.kind === RESOURCE_PIPE) return `${syscall} pipe`;
  if (resource.kind === RESOURCE_SOCKET)
    return `${syscall} ${socketName(resource.socket, syscall.startsWith('accept'))}`;
  return resource.kind === RESOURCE_FILE || resource.kind === RESOURCE_DEVICE ? `${syscall} ${resource.path}` : '';
}

const REGIONS: Readonly<Record<number, string>> = {
  [RESOURCE_FUTEX_IN_HEAP]: 'heap',
  [RESOURCE_FUTEX_IN_STACK]: 'stack',
  [RESOURCE_FUTEX_IN_SHARED_MEMORY]: 'shared memory',
};

/** For a futex that is no global. `file` is the name of the file whose data it lies in, if any. */
export function futexPlace(resource: Resource, address: number, file: string | undefined): string {
  return `${REGIONS[resource.kind] ?? file ?? 'memory'} 0x${address.toString(16)}`;
}
