import { describe, expect, it } from 'vitest';
import { compileUnwindTable } from '../../src/unwind/compile-table';
import { DYNAMIC_LINKER, LIBC, LIBCRYPTO, openElf } from '../support/elf';
import { expectRowsOfReadelf } from './readelf';

describe('rows from call frame information', () => {
  it.each([LIBC, DYNAMIC_LINKER, LIBCRYPTO])('agree with readelf on %s', (path) => {
    const elf = openElf(path);
    expect(expectRowsOfReadelf(path, elf, compileUnwindTable(elf))).toBeGreaterThan(1000);
  });
});
