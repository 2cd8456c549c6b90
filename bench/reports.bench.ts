import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeRecording } from '../src/formats/pprof/write';
import { ProfileBuilder } from '../src/profile/builder';
import { BLOCKED, NONE, type Profile, RUNNING } from '../src/profile/model';
import { formatBytes, formatDuration } from '../src/text/quantities';
import { formatRatio, median, withSpread } from './support/figures';
import { interleave } from './support/rounds';
import { benchDirectory, type Run, run, runWallprof } from './support/run';
import { printTable } from './support/table';

const FUNCTIONS = 25_000;
const STACKS = 100_000;
const THREADS = 64;

/** Stacks of 10 to 30 frames that share their callers, as those of a large program do. */
function largeProfile(): Profile {
  let seed = 1;
  const random = (below: number): number => {
    seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const [cpu, offCpu, wall] = ['cpu', 'off_cpu', 'wall'].map((name) => builder.metric(name, 'nanoseconds'));
  const module = entities.module('/usr/bin/large');
  const frames = Array.from({ length: FUNCTIONS }, (_, index) => {
    const func = entities.func(`package${index % 200}::function${index}`, {
      module,
      sourceFile: `file${index % 900}.cc`,
    });
    return entities.frame(func, 1 + random(500), 0x1000 + index * 64);
  });
  const threads = Array.from({ length: THREADS }, (_, index) =>
    entities.thread({ pid: 1, tid: 1 + index, name: `worker-${index}` }),
  );
  let path: number[] = [];
  for (let count = 0; count < STACKS; count++) {
    path = path.slice(0, Math.max(0, path.length - 1 - random(count % 500 === 0 ? 30 : 5)));
    const depth = Math.min(30, Math.max(10, path.length + 1 + random(5)));
    while (path.length < depth) path.push(entities.stack(path.at(-1) ?? NONE, frames[random(FUNCTIONS)]));
    const waits = count % 3 === 0;
    const owner = { thread: threads[random(THREADS)], stack: path[depth - 1], window: 0 };
    const sample = builder.sample(owner, waits ? BLOCKED : RUNNING, waits ? entities.wait('disk') : NONE);
    const ns = 1e6 * (1 + random(10));
    for (const metric of [waits ? offCpu : cpu, wall]) builder.addValue(sample, metric, ns);
  }
  return builder.build({ title: 'large', durationNs: 10e9, hasOffCpu: true });
}

async function compare(title: string, file: string): Promise<void> {
  const report = (view: string) => (): Promise<Run> => runWallprof(['report', file, '--view', view]);
  const runs = await interleave(3, {
    'go tool pprof -top': () => run('go', ['tool', 'pprof', '-top', '-symbolize=none', file]),
    'wallprof report': report('summary'),
    'wallprof report --view functions': report('functions'),
    'wallprof report --view tree': report('tree'),
  });
  const times = (results: Run[]): number[] => results.map((result) => result.wallNs);
  const pprofNs = median(times(runs['go tool pprof -top']));
  printTable(
    title,
    ['Command', 'Time', 'Against pprof', 'Peak memory'],
    Object.entries(runs).map(([name, results]) => [
      name,
      withSpread(times(results), formatDuration),
      formatRatio(median(times(results)) / pprofNs),
      formatBytes(median(results.map((result) => result.peakBytes))),
    ]),
  );
}

const file = join(benchDirectory(), 'large.pb.gz');
writeFileSync(file, await encodeRecording(largeProfile()));
await compare('A recording of 100,000 stacks and 25,000 functions', file);
// Any other profile that both tools read can be compared too.
if (process.env.PROFILE) await compare(process.env.PROFILE, process.env.PROFILE);
