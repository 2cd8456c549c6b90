import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { ProfileBuilder } from '../../src/profile/builder';
import { BLOCKED, NONE, type Profile, RUNNING } from '../../src/profile/model';
import type { SourceEvent } from '../../src/profile/source';
import { Session } from '../../src/tui/session';
import { showScreen } from '../../src/tui/shell';
import { RowPainter } from '../../src/tui/terminal/painter';
import type { Display } from '../../src/tui/terminal/terminal';

/** Every number and the title differ from those of any other frame. */
function profileAt(frame: number): Profile {
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const [cpu, offCpu, wall] = ['cpu', 'off_cpu', 'wall'].map((name) => builder.metric(name, 'nanoseconds'));
  for (let index = 0; index < 8; index++) {
    const names = ['main', `step_${index % 3}`, `call_${frame}_${index}`];
    const stack = names.reduce((parent, name) => entities.stack(parent, entities.frame(entities.func(name))), NONE);
    const owner = {
      thread: entities.thread({ pid: 1, tid: 1 + (index % 4), name: `worker-${index % 4}` }),
      stack,
      window: 0,
    };
    const waits = index % 2 === 0;
    const sample = builder.sample(
      owner,
      waits ? BLOCKED : RUNNING,
      waits ? entities.wait('disk', `file ${frame}`) : NONE,
    );
    for (const metric of [waits ? offCpu : cpu, wall])
      builder.addValue(sample, metric, (frame + 1) * (index + 1) * 1e6);
  }
  return builder.build({ title: `frame ${frame}`, durationNs: (frame + 1) * 1e8, hasOffCpu: true });
}

export interface SoakPoint {
  readonly painted: number;
  readonly heapBytes: number;
}

/** Feeds the session, Ink and the painter a new profile for each frame, going round the views. */
export async function soak(frameCount: number, pointCount: number): Promise<SoakPoint[]> {
  const painter = new RowPainter();
  let painted = 0;
  const display: Display = Object.assign(new EventEmitter<never>(), {
    size: { width: 80, height: 24 },
    colorLevel: 'true' as const,
    lightBackground: false,
    paint: (rows: readonly string[]) => {
      if (painter.update(rows)) painted++;
    },
  });
  let deliver = (_event: SourceEvent): void => {};
  const listen = (listener: typeof deliver): void => {
    deliver = listener;
  };
  const session = new Session({ live: true, listen, clear() {}, async close() {} });
  const showing = showScreen(session, display, session.finished);
  const points: SoakPoint[] = [];
  for (let frame = 1; frame <= frameCount; frame++) {
    const before = painted;
    deliver({ type: 'profile', profile: profileAt(frame) });
    if (frame % 10 === 0) session.handle({ type: 'key', key: 'tab' }, display.size);
    while (painted === before) await setImmediate();
    if (frame % (frameCount / pointCount) !== 0) continue;
    globalThis.gc?.();
    points.push({ painted, heapBytes: process.memoryUsage().heapUsed });
  }
  session.quit();
  await showing;
  return points;
}
