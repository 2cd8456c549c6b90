import { runWallprof } from './run';

/** A view of a recording, as `wallprof report --json` gives it. */
export async function reportOf<View>(recording: string, view: string): Promise<View> {
  return JSON.parse((await runWallprof(['report', recording, '--view', view, '--json'])).stdout) as View;
}

/** The time that a recording shows in and below a function. */
export async function timeUnderNs(recording: string, functionName: string): Promise<number> {
  const { functions } = await reportOf<{ functions: { name: string; total: number }[] }>(recording, 'functions');
  return functions.find(({ name }) => name === functionName)?.total ?? 0;
}
