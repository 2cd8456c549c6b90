/**
 * V8 and malloc trade memory for speed as if they had the machine to themselves. V8's flags are set here because on the
 * command line they would void Node's code cache, and so slow its start. All of this affects the whole process, so the
 * library uses none of it.
 */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { residentBytes } from '../host/resident-memory';
import { returnFreedMemory, trimFreedMemory } from './libc';

const CHECK_MS = 250;
const IDLE_GROWTH_BYTES = 2 * 1024 * 1024;
/** Less saves a megabyte or two, and lengthens the pauses in draining by half. */
const BUSY_GROWTH_BYTES = 8 * 1024 * 1024;
/** Of the time. A thread that is short of CPU has better uses for it. */
const MOST_COLLECTING_SHARE = 0.2;

let gc: (() => void) | undefined;

function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  gc ??= runInNewContext('gc') as () => void;
  gc();
  trimFreedMemory();
}

function heldBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

/** Keeps this process small, and returns a function to call after each piece of work. */
export function keepHeapSmall(): () => void {
  returnFreedMemory();
  setFlagsFromString('--semi-space-growth-factor=1');
  let collectedAtBytes = residentBytes();
  // V8 is slow to notice the large buffers that a file leaves behind, and a quiet process would keep them.
  const timer = setTimeout(() => {
    if (residentBytes() < collectedAtBytes + IDLE_GROWTH_BYTES) return;
    collectGarbage();
    collectedAtBytes = residentBytes();
  }, CHECK_MS).unref();
  return () => timer.refresh();
}

/**
 * For each thread whose work never ends. Left alone, V8 lets its heap grow to four times what lives, and lets 64 MB of
 * dead buffers gather.
 */
export function keepBusyHeapSmall(): void {
  returnFreedMemory();
  trimFreedMemory();
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  setFlagsFromString('--optimize-for-size');
  let leastBytes = heldBytes();
  let restsUntilMs = 0;
  setInterval(() => {
    const bytes = heldBytes();
    leastBytes = Math.min(leastBytes, bytes);
    const startMs = performance.now();
    if (bytes < leastBytes + BUSY_GROWTH_BYTES || startMs < restsUntilMs) return;
    collectGarbage();
    restsUntilMs = startMs + (performance.now() - startMs) / MOST_COLLECTING_SHARE;
    leastBytes = bytes;
  }, CHECK_MS).unref();
}
