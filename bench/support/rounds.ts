/** `ROUNDS=1 make bench` gives a quick look; more rounds steady the medians on a noisy machine. */
export function roundCount(usual: number): number {
  const asked = process.env.ROUNDS;
  if (!asked) return usual;
  if (!/^[1-9]\d*$/.test(asked)) throw new Error(`ROUNDS must be a positive whole number, not "${asked}"`);
  return Number(asked);
}

/**
 * Runs every variant once a round and returns each one's results in round order. A drift in the machine's speed then
 * hits all of them alike, and each round starts one variant later, so that none always follows the same other.
 */
export async function interleave<Name extends string, Result>(
  usualRounds: number,
  variants: Record<Name, () => Result | Promise<Result>>,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(variants) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as Result[]])) as Record<Name, Result[]>;
  for (let round = 0; round < roundCount(usualRounds); round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      results[name].push(await variants[name]());
    }
  }
  return results;
}

/** The result of `work`, and how long it took in nanoseconds by the wall clock. */
export async function timed<Result>(work: () => Result | Promise<Result>): Promise<[Result, number]> {
  const start = process.hrtime.bigint();
  const result = await work();
  return [result, Number(process.hrtime.bigint() - start)];
}

export async function elapsedNs(work: () => unknown): Promise<number> {
  return (await timed(work))[1];
}
