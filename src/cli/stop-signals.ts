const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Calls `stop` when the user asks the profiler to end. Returns a function that stops listening. */
export function onStopSignal(stop: (signal: NodeJS.Signals) => void): () => void {
  let count = 0;
  // sudo passes on the terminal's Ctrl-C, so one press can arrive twice. Only a third gives up on the result.
  const listener = (signal: NodeJS.Signals): void => (++count > 2 ? process.exit(130) : stop(signal));
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, listener);
  };
}
