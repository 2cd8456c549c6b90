import { setFlagsFromString } from 'node:v8';

/**
 * Most of the agent's code runs for milliseconds once a minute, and V8 would spend longer on optimizing it than it
 * runs. With thirty times the usual threshold, only the loops that a large machine keeps hot are optimized.
 */
export function optimizeOnlyHotCode(): void {
  // Later versions have no such flag, and would complain of it.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=4000000');
}
