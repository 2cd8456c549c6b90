import { STACK_IN_INTERRUPT } from '../../loader/abi';
import { SOFT_INTERRUPT } from '../stacks/named-stacks';

/** The first that matches names the interrupt. */
const INTERRUPTS: readonly (readonly [string, RegExp])[] = [
  ['[network]', /^(net_rx_action|tcp_|udp_|sock_def_|napi_)/m],
  ['[block]', /^(blk_|bio_endio|nvme_|scsi_|virtblk_)/m],
  ['[timer]', /timer/],
];

/** The name of the interrupt that a wake-up came from, or undefined when the current task is the true waker. */
export function interruptName(stackFlags: number, kernelCalls: string): string | undefined {
  const inHardInterrupt = (stackFlags & STACK_IN_INTERRUPT) !== 0;
  const inSoftInterrupt = SOFT_INTERRUPT.test(kernelCalls);
  // A packet for loopback is delivered on the way out of the call that sent it.
  const isOwnPacket = /^process_backlog$/m.test(kernelCalls) && !/^run_ksoftirqd$/m.test(kernelCalls);
  if (!inHardInterrupt && (!inSoftInterrupt || isOwnPacket)) return undefined;
  return INTERRUPTS.find(([, pattern]) => pattern.test(kernelCalls))?.[0] ?? '[interrupt]';
}
