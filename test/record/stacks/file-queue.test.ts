import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { FileQueue } from '../../../src/record/stacks/file-queue';

it('works on the most wanted file next, on no more at once than it may, and goes on after a failure', async () => {
  const queue = new FileQueue(2);
  const running = new Map<number, (error: Error) => void>();
  const outcomes = [1, 2, 3, 4, 5, 6].map((id) =>
    queue.run(id, () => new Promise((_, fail) => running.set(id, fail))).catch(({ message }) => message),
  );
  for (const id of [1, 4, 6, 6]) queue.noteDemand(id);
  const order: number[][] = [];
  for (await nextTurn(); running.size > 0; await nextTurn()) {
    order.push([...running.keys()]);
    const [[id, fail]] = running;
    running.delete(id);
    fail(new Error(`file ${id}`));
  }
  expect(order).toEqual([[1, 2], [2, 6], [6, 4], [4, 3], [3, 5], [5]]);
  expect(await outcomes[5]).toBe('file 6');
});
