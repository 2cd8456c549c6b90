/** Remembers what the panes work out, and lets that work be done a little at a time. */
import type { Work } from '../../base/slices';

/** A large profile is worked out in steps of this length, and keys are read between them. */
export const STEP_MS = 5;
/** What has been worked out may be dropped between steps, as when a live profile is replaced. The rest is then done at once. */
export const MAX_STEPS = 200;

const REMEMBERED_RESULTS = 16;
const results = new WeakMap<object, Map<string, unknown>>();

/** What `derived` throws when its time is up. */
const OUT_OF_TIME = new Error('out of time');
let step: { untilMs: number; hasResult: boolean } | undefined;

/**
 * Runs `draw` until it has been working things out for `durationMs`, and returns whether it came to its end. What it has
 * worked out is remembered, so the next call gets further.
 */
export function deriveFor(durationMs: number, draw: () => void): boolean {
  step = { untilMs: performance.now() + durationMs, hasResult: false };
  try {
    draw();
    return true;
  } catch (error) {
    if (error === OUT_OF_TIME) return false;
    throw error;
  } finally {
    step = undefined;
  }
}

function stopIfLate(): void {
  if (step?.hasResult && performance.now() > step.untilMs) throw OUT_OF_TIME;
}

/** Remembers the latest few things worked out from `source`, so that most keys only draw. `key` names one of them. */
export function derived<Result>(source: object, key: string, compute: () => Result): Result {
  const known = results.get(source) ?? new Map<string, unknown>();
  results.set(source, known);
  const isNew = !known.has(key);
  if (isNew) stopIfLate();
  const result = isNew ? compute() : (known.get(key) as Result);
  if (isNew && step) step.hasResult = true;
  known.delete(key);
  known.set(key, result);
  if (known.size > REMEMBERED_RESULTS) known.delete(known.keys().next().value as string);
  return result;
}

/** For a result that is small and dear: no other can push it out, and its work can stop wherever it yields. */
export function derivedInSteps<Source extends object, Result>(
  begin: (source: Source) => Work<Result>,
): (source: Source) => Result {
  const states = new WeakMap<Source, { work: Work<Result>; last?: IteratorResult<void, Result> }>();
  return (source) => {
    const state = states.get(source) ?? { work: begin(source) };
    states.set(source, state);
    while (!state.last?.done) {
      stopIfLate();
      state.last = state.work.next();
      if (step) step.hasResult = true;
    }
    return state.last.value;
  };
}
