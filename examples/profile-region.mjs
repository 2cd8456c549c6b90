// Profiles two regions of this very program, and says where their time went. Run it as root.
import { pbkdf2Sync } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createProfiler, viewData, writeProfile } from 'wallprof';

const profiler = await createProfiler({ offCpu: true });
try {
  for (const password of ['first', 'second']) {
    await sleep(100); // Not recorded.
    await profiler.start();
    pbkdf2Sync(password, 'salt', 200_000, 32, 'sha512');
    await profiler.stop();
  }
  const profile = await profiler.snapshot();
  const { functions } = viewData(profile, 'functions', { filter: { states: ['running'] }, sort: 'total' });
  console.log(
    functions
      .filter(({ name }) => /pbkdf2/i.test(name))
      .map(({ name, total }) => `${name}: ${total} ns`)
      .join('\n'),
  );
  await writeProfile(profile, 'region.pb.gz');
} finally {
  await profiler.close();
}
