import { NONE, type Profile, type ProfileFunction } from './model';

/** A function's name as folded output and JSON spell it. */
export function functionLabel(func: ProfileFunction): string {
  return func.kind === 'kernel' ? `${func.name}_[k]` : func.name;
}

/** The frames of a stack, root first. */
export function stackFrames(profile: Pick<Profile, 'stacks'>, stack: number): number[] {
  const frames: number[] = [];
  for (let at = stack; at !== NONE; at = profile.stacks.parent[at]) frames.push(profile.stacks.frame[at]);
  return frames.reverse();
}

/** The functions of a stack, root first. */
export function stackFunctions(profile: Profile, stack: number): ProfileFunction[] {
  return stackFrames(profile, stack).map((frame) => profile.functions[profile.frames.func[frame]]);
}

/** The labels of a stack's functions, root first. */
export function stackLabels(profile: Profile, stack: number): string[] {
  return stackFunctions(profile, stack).map(functionLabel);
}
