/**
 * For code that runs a few times a second, V8's inlining costs more than it saves, on CPUs that the target could use.
 * Call it once the recorder is up: a flag voids the code cache that Node's threads start from.
 */
export async function lightenOptimizer(): Promise<void> {
  (await import('node:v8')).setFlagsFromString('--no-turbo-inlining');
}
