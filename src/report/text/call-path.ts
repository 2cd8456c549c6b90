import { ownFunctionFinder } from '../../aggregate/own-function';
import { NONE, type Profile } from '../../profile/model';
import { functionLabel, stackLabels } from '../../profile/stacks';

/** A stack on one line, from the program's own function outwards: `lookup ← reader ← start_thread`. */
export function callPath(profile: Profile, stack: number): string {
  if (stack === NONE) return '[no stack]';
  const labels = stackLabels(profile, stack);
  const own = labels.lastIndexOf(functionLabel(profile.functions[ownFunctionFinder(profile)(stack)]));
  return labels
    .slice(0, own + 1)
    .reverse()
    .join(' ← ');
}
