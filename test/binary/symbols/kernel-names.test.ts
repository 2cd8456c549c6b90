import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import type { Notice } from '../../../src/base/notices';
import { KernelNames } from '../../../src/binary/symbols/kernel-names';
import { KernelFunctions } from '../../../src/record/stacks/kernel-functions';
import { describeWithBpf } from '../../support/bpf';
import { scratchDirectory } from '../../support/programs';
import { testSymbolizer } from '../../support/symbolizer';

const LISTING = `0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T startup_64
ffffffff81000100 t __do_sys_getpid
ffffffff81000100 T __x64_sys_getpid
ffffffff81000100 T __ia32_sys_getpid
ffffffff81000200 t finish_task_switch.isra.0
ffffffff81000300 T __sched_text_start
ffffffff81000300 t __schedule
ffffffff81000400 T __sched_text_end
ffffffff81000500 T _etext
ffffffff82000000 D jiffies
ffffffffc0100200 t ext4_sync_file\t[ext4]
ffffffffc0100000 t ext4_readdir\t[ext4]
ffffffffc0300000 t bpf_prog_0123456789abcdef_old\t[bpf]
`;
const path = join(scratchDirectory(), 'kallsyms');

function kernelNames(listing: string) {
  writeFileSync(path, listing);
  const notices: Notice[] = [];
  const names = new KernelNames(
    (notice) => notices.push(notice),
    async () => openSync(path, 'r'),
  );
  return { names, notices, name: async (address: bigint) => (await names.name(BigUint64Array.of(address)))[0] };
}

describe('kernel names', () => {
  it.each([
    [0xffffffff81000010n, { name: 'startup_64', module: '', inScheduler: false }],
    [0xffffffff810001ffn, { name: '__x64_sys_getpid', module: '', inScheduler: false }],
    [0xffffffff81000200n, { name: 'finish_task_switch', module: '', inScheduler: false }],
    [0xffffffff81000310n, { name: '__schedule', module: '', inScheduler: true }],
    [0xffffffffc0100010n, { name: 'ext4_readdir', module: 'ext4', inScheduler: false }],
    [0xffffffffc0100210n, { name: 'ext4_sync_file', module: 'ext4', inScheduler: false }],
    [0xffffffff81000510n, undefined],
    [0xffffffff82000008n, undefined],
    [0xffffffffc0900000n, undefined],
    [0x81000010n, undefined],
  ])('names %d', async (address, expected) => {
    expect(await kernelNames(LISTING).name(address)).toEqual(expected);
  });

  it('reads again for a BPF program that was loaded later', async () => {
    const { name } = kernelNames(LISTING);
    await name(0xffffffff81000010n);
    writeFileSync(path, `${LISTING}ffffffffc0300100 t bpf_prog_fedcba9876543210_new\t[bpf]\n`);
    expect(await name(0xffffffffc0300110n)).toMatchObject({ name: 'bpf_prog_fedcba9876543210_new', module: 'bpf' });
  });

  it('lets one address stand for a function, and never for code that has another name or may get one', async () => {
    const { names, name } = kernelNames(LISTING);
    const extents = names.extents();
    const functions = new KernelFunctions({ kernelExtents: () => extents });
    while (functions.standIn(-1, 0x81000020 | 0) === (0x81000020 | 0)) await nextTurn();
    const standIn = (low: number) => functions.standIn(-1, low | 0) >>> 0;

    expect([0x81000101, 0x81000180, 0x81000200].map(standIn)).toEqual([0x81000101, 0x81000101, 0x81000101]);
    expect(standIn(0xc0100110)).toBe(0xc0100001);
    for (const unsettled of [0x81000510, 0xc0100210, 0xc0300110]) expect(standIn(unsettled)).toBe(unsettled);
    expect(functions.standIn(0x7fff, 0x81000180 | 0) >>> 0).toBe(0x81000180);
    const nameOfFrame = (low: number) => name(0xffffffff00000000n + BigInt(low - 1));
    for (let low = 0x81000000; low < 0x81000600; low++)
      expect(await nameOfFrame(standIn(low))).toEqual(await nameOfFrame(low));
  });

  it('says how to get addresses that are hidden', async () => {
    const { name, notices } = kernelNames(LISTING.replace(/^\w+/gm, '0'.repeat(16)));
    expect(await name(0xffffffff81000010n)).toBeUndefined();
    expect(notices[0].fix).toContain('CAP_SYSLOG');
  });
});

describeWithBpf("this kernel's names", () => {
  it('tells the scheduler from other code', async () => {
    const listing = readFileSync('/proc/kallsyms', 'latin1');
    const inside = (name: string) => BigInt(`0x${new RegExp(`^(\\w+) T ${name}$`, 'm').exec(listing)?.[1]}`) + 5n;
    expect(
      await testSymbolizer().symbolizer.nameKernelCode(BigUint64Array.from(['schedule', 'vfs_read'], inside)),
    ).toEqual([
      { name: 'schedule', module: '', inScheduler: true },
      { name: 'vfs_read', module: '', inScheduler: false },
    ]);
  });
});
