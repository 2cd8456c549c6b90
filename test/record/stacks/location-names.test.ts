import { expect, it } from 'vitest';
import { FILE_HAS_TABLE } from '../../../src/loader/abi';
import { NONE } from '../../../src/profile/model';
import { AddressStacks } from '../../../src/record/stacks/address-stacks';
import { LocationNames } from '../../../src/record/stacks/location-names';

const FILE_ID = 7;
const NAMELESS_OFFSET = 99;

/** The names of one generation. Its reader puts `answer` before each offset. */
function generation(offsets: number[], answer: string, earlier?: LocationNames) {
  const catalog = new AddressStacks();
  for (const offset of offsets) catalog.extend(NONE, FILE_ID, 0, offset);
  const reader = { files: new Map([[FILE_ID, { status: FILE_HAS_TABLE, path: '/bin/app', buildId: '' }]]) };
  const nameCode = async (_: number, asked: number[]) =>
    asked.map((offset) => ({ functions: [{ name: `${answer} ${offset}` }], unnamed: offset === NAMELESS_OFFSET }));
  const names = new LocationNames(catalog, reader as never, { nameCode } as never, undefined as never);
  if (earlier) names.inherit(earlier);
  const shown = () => names.update().then(() => offsets.map((_, location) => names.of(location).functions[0].name));
  return { names, shown };
}

it('asks only about the code that the last generation had no name for', async () => {
  const first = generation([10, 20, NAMELESS_OFFSET], 'first');
  await first.shown();
  const second = generation([30, NAMELESS_OFFSET, 20], 'second', first.names);
  expect(await second.shown()).toEqual(['second 30', 'second 99', 'first 20']);
  expect(await generation([10, 20], 'third', second.names).shown()).toEqual(['third 10', 'first 20']);
});

it.each(['first', 'second'] as const)('asks again when better names come during the %s generation', async (when) => {
  const first = generation([10], 'first');
  await first.shown();
  const second = generation([10], 'second', first.names);
  ({ first, second })[when].names.renameFile(FILE_ID);
  expect(await second.shown()).toEqual(['second 10']);
});
