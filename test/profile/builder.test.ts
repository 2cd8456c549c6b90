import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ProfileBuilder } from '../../src/profile/builder';
import { NONE, RUNNING } from '../../src/profile/model';
import { stackLabels } from '../../src/profile/stacks';

it('adds up rows with equal keys and keeps the others apart', () => {
  const row = fc.tuple(fc.nat(20), fc.integer({ min: -1, max: 40 }), fc.nat(1000));
  const property = fc.property(fc.array(row, { maxLength: 2000, size: 'max' }), (rows) => {
    const builder = new ProfileBuilder();
    const metric = builder.metric('cpu', 'nanoseconds');
    const expected = new Map<string, number>();
    for (const [thread, stack, value] of rows) {
      builder.addValue(builder.sample({ thread, stack, window: 0 }, RUNNING, NONE), metric, value);
      expected.set(`${thread} ${stack}`, (expected.get(`${thread} ${stack}`) ?? 0) + value);
    }
    const { samples } = builder.build();
    const actual = [...samples.values[0]].map((value, at) => [`${samples.thread[at]} ${samples.stack[at]}`, value]);
    expect(actual).toEqual([...expected]);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

it('interns stacks, and tells frames apart by offsets beyond 32 bits', () => {
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const root = entities.stack(NONE, entities.frame(entities.func('main')));
  const read = entities.func('read', { kind: 'kernel' });
  const leaf = entities.stack(root, entities.frame(read, 0, 5));
  expect(entities.stack(root, entities.frame(read, 0, 5))).toBe(leaf);
  expect(entities.stack(root, entities.frame(read, 0, 2 ** 32 + 5))).not.toBe(leaf);
  expect(stackLabels(builder.build(), leaf)).toEqual(['main', 'read_[k]']);
});
