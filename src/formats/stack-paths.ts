import type { StackTable } from '../profile/model';

/** Orders lists of numbers as a dictionary orders words. */
export function comparePaths(a: readonly number[], b: readonly number[]): number {
  const shared = Math.min(a.length, b.length);
  for (let depth = 0; depth < shared; depth++) if (a[depth] !== b[depth]) return a[depth] - b[depth];
  return a.length - b.length;
}

function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/**
 * 64 bits for the names along each stack, at `2 * stack + 2` and the next place, so that `NONE` has the first two.
 * This finds the stacks that read alike in one pass, where a table of every caller would miss the cache for each.
 */
export function pathHashes({ length, parent }: StackTable, nameOfStack: Int32Array): Int32Array {
  const hashes = new Int32Array(2 * length + 2);
  for (let stack = 0; stack < length; stack++) {
    const caller = 2 * parent[stack] + 2;
    const low = hashes[caller] ^ scramble(hashes[caller + 1] + nameOfStack[stack] + 1);
    hashes[2 * stack + 2] = low;
    hashes[2 * stack + 3] = hashes[caller + 1] ^ scramble(low + 0x9e3779b9);
  }
  return hashes;
}
