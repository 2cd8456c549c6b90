import { expect, it } from 'vitest';
import { PAGE_BYTES } from '../../../src/loader/abi';
import { type StackPage, StackPages } from '../../../src/record/stacks/stack-pages';

it('keeps a page once for as long as it is unchanged, and never the memory that it was read from', () => {
  const pages = new StackPages();
  const ring = Buffer.alloc(PAGE_BYTES, 1);
  const first = pages.hold(PAGE_BYTES, ring);
  expect(pages.hold(PAGE_BYTES, ring)).toBe(first);
  ring[PAGE_BYTES - 1] = 2;
  const changed = pages.hold(PAGE_BYTES, ring);
  expect([first, changed].map((page) => page?.bytes.at(-1))).toEqual([1, 2]);
});

it('has room again only when the last holder of a page has let go', () => {
  const pages = new StackPages();
  const bytes = Buffer.alloc(PAGE_BYTES);
  const shared = pages.hold(0, bytes) as StackPage;
  let address = PAGE_BYTES;
  while (pages.hold(address, bytes)) address += PAGE_BYTES;
  expect(pages.hold(0, bytes)).toBe(shared);
  pages.release(shared);
  expect(pages.hold(address, bytes)).toBeUndefined();
  pages.release(shared);
  expect(pages.hold(address, bytes)?.address).toBe(address);
});
