/** The entry of the thread that owns a recording, so that the main thread is free to draw, or to be profiled. */
import { parentPort, workerData } from 'node:worker_threads';
import { errorMessage } from '../../base/errors';
import { Rpc, type RpcMessage } from '../../base/rpc';
import type { Profile } from '../../profile/model';
import { rowBuffersOf } from '../../profile/tables';
import { Recorder } from './recorder';
import type { WorkerCalls, WorkerEvents, WorkerSetup } from './worker-protocol';

const { options, terminalFd } = workerData as WorkerSetup;

let queue: Promise<unknown> = Promise.resolve();

/** Requests take effect in order. One that `yields` does not hold up the next while its names are looked up. */
function inOrder<Value>(act: (recorder: Recorder) => Value | Promise<Value>, yields = false): () => Promise<Value> {
  return () => {
    const turn = queue.then(() => opening);
    const answer = turn.then(act);
    queue = (yields ? turn : answer).catch(() => {});
    return answer;
  };
}

/** A profile's rows are handed over, since sending a copy would hold them three times at once. */
function send(message: RpcMessage): void {
  const value = 'value' in message ? message.value : undefined;
  const isProfile = value instanceof Object && 'samples' in value;
  parentPort?.postMessage(message, isProfile ? rowBuffersOf(value as Profile) : []);
}

const calls: WorkerCalls = {
  open: inOrder((recorder) => recorder.title),
  start: inOrder((recorder) => recorder.start()),
  stop: inOrder((recorder) => recorder.stop()),
  reset: inOrder((recorder) => recorder.reset()),
  snapshot: inOrder((recorder) => recorder.snapshot(), true),
  rotate: inOrder((recorder) => recorder.rotate(), true),
  commandProcesses: inOrder((recorder) => recorder.commandProcesses()),
  keepMemorySmall: inOrder(async (recorder) => {
    recorder.noteWatched();
    (await import('../../system/native/small-heap')).keepBusyHeapSmall();
  }),
  close: inOrder((recorder) => recorder.close()),
};
const main = new Rpc<WorkerEvents>(send, calls);
parentPort?.on('message', main.receive);

const opening = Recorder.open(options, {
  onNotice: (notice) => main.tell('notice', notice),
  terminalFd,
});
// A failure to open is the answer to the first request.
opening
  .then((recorder) => recorder.ended)
  .then(
    (ending) => main.tell('ended', ending),
    () => {},
  );

// A worker that dies leaves its descriptors open, and so its programs attached.
process.once('uncaughtException', (error) => {
  main.tell('ended', { reason: errorMessage(error), failed: true });
  calls.close().catch(() => {});
});
