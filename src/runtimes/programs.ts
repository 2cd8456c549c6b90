import { basename } from 'node:path';

export type RuntimeName = 'mono' | 'node' | 'jvm' | 'python';

const PROGRAMS: readonly (readonly [RegExp, RuntimeName])[] = [
  [/^mono(-sgen|-boehm)?(32|64)?$/, 'mono'],
  [/^node(js|-?\d+)?$/, 'node'],
  [/^java$/, 'jvm'],
  [/^python(3(\.\d+\w?)?)?$/, 'python'],
];

/** The runtime that a program is, going by its name. */
export function runtimeOfProgram(path: string): RuntimeName | undefined {
  return PROGRAMS.find(([pattern]) => pattern.test(basename(path)))?.[1];
}

/** Whether one of the paths is of a CPython that has perf trampolines, or undefined if none states its version. */
export function isPythonWithTrampolines(paths: readonly string[]): boolean | undefined {
  const minor = paths.map((path) => /^(?:lib)?python3\.(\d+)/.exec(basename(path))?.[1]).find(Boolean);
  return minor === undefined ? undefined : Number(minor) >= 12;
}
