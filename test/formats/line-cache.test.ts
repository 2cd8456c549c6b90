import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LineCache } from '../../src/formats/input/line-cache';
import { SEEDED } from './support/profiles';

/** Each line as the cache remembers it, or else as it is, and how many it remembered. */
function throughCache(lines: string[]) {
  const bytes = Buffer.from(`${lines.join('\n')}\n\n\n\n`, 'latin1');
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const cache = new LineCache<string>();
  let hits = 0;
  const read = lines.map((_, index) => {
    const start = index === 0 ? 0 : cache.end + 1;
    const known = cache.lookUp(view, start);
    const line = bytes.toString('latin1', start, cache.end);
    if (known === undefined) cache.add(view, line);
    else hits++;
    return known ?? line;
  });
  return { read, hits };
}

it('finds the end of every line, and knows each that it has seen and no other', () => {
  // The bytes next to a newline, and those with the top bit set, are where a search by words can go wrong.
  const line = fc.string({ unit: fc.constantFrom('\0', '\t', '\v', '\x8a', '\xff'), maxLength: 9 });
  const exact = fc.property(fc.array(line, { minLength: 100, maxLength: 300 }), (lines) => {
    expect(throughCache(lines)).toEqual({ read: lines, hits: lines.length - new Set(lines).size });
  });
  fc.assert(exact, { ...SEEDED, numRuns: 15 });
});

it('stays right when it fills up and starts again', () => {
  const lines = Array.from({ length: 60_000 }, (_, at) => `line ${at % 20_000}`);
  const { read, hits } = throughCache(lines);
  expect(read.join()).toBe(lines.join());
  expect(hits).toBeGreaterThan(20_000);
});
