import { expect, it } from 'vitest';
import { STACK_HAS_TIMEOUT, STACK_RAW } from '../../../src/loader/abi';
import { StackDefinitions } from '../../../src/record/stacks/stack-definitions';

const FIRST_ID = 2 ** 52;
const PLAIN = {
  kernel: 4,
  user: 9,
  isInProfiler: false,
  flags: 0,
  end: 0,
  syscall: -1,
  futexOperation: 0,
  futexValue: 0,
  watches: 0,
};

function defined(changes: object[]) {
  const stacks = new StackDefinitions();
  for (const [index, change] of changes.entries()) stacks.set(FIRST_ID + index, { ...PLAIN, ...change });
  return { stacks, firsts: changes.map((_, index) => stacks.firstLike(FIRST_ID + index) - FIRST_ID) };
}

it('lets the first id of a definition stand for the later ones, and for no other', () => {
  const { stacks, firsts } = defined([{}, { kernel: 5 }, {}, { user: -1 }, { flags: STACK_HAS_TIMEOUT }, { user: -1 }]);
  expect(firsts).toEqual([0, 1, 0, 3, 4, 3]);
  expect(stacks.get(FIRST_ID + 5)).toEqual({ ...PLAIN, user: -1 });
  expect(stacks.firstLike(FIRST_ID + 99)).toBe(FIRST_ID + 99);
});

it('keeps raw stacks apart, since they may be finished differently', () => {
  const { stacks, firsts } = defined([{ flags: STACK_RAW }, { flags: STACK_RAW }]);
  stacks.set(FIRST_ID, { ...PLAIN, flags: STACK_RAW, user: 12 });
  expect(firsts).toEqual([0, 1]);
  expect([0, 1].map((index) => stacks.get(FIRST_ID + index)?.user)).toEqual([12, 9]);
});
