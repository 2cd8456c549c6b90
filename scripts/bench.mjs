// Bundles and runs bench/TOPIC.bench.ts for each topic given, or for all of them.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { build } from 'esbuild';
import { nodeBundleOptions } from './bundle-options.mjs';

const SUFFIX = '.bench.ts';
const known = readdirSync('bench')
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const asked = process.argv.slice(2).flatMap((list) => list.split(','));
const unknown = asked.filter((topic) => !known.includes(topic));
if (unknown.length > 0) {
  console.error(`There is no benchmark named ${unknown.join(' or ')}. Choose from: ${known.join(', ')}.`);
  process.exit(2);
}
const topics = asked.length > 0 ? asked : known;

// Benchmarks share the tests' helpers, but none of those that need the test runner.
const dropVitest = {
  name: 'drop-vitest',
  setup: (bundler) => bundler.onResolve({ filter: /^vitest$/ }, () => ({ external: true, sideEffects: false })),
};

// build/bench is as deep as test/support, whose helpers find the checkout from their own place.
await build({
  ...nodeBundleOptions,
  entryPoints: Object.fromEntries(topics.map((topic) => [topic, `bench/${topic}${SUFFIX}`])),
  outdir: 'build/bench',
  sourcemap: 'inline',
  plugins: [dropVitest, ...nodeBundleOptions.plugins],
});

console.log(`${cpus()[0].model}, ${availableParallelism()} CPUs, Linux ${release()}, Node ${process.version}`);
for (const topic of topics) {
  console.log(`\n## ${topic}`);
  const args = ['--expose-gc', '--enable-source-maps', `build/bench/${topic}.js`];
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
