// Runs bench/TOPIC.bench.ts for each topic given, or for all of them.
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { runTypeScript } from './run-typescript.mjs';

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

console.log(`${cpus()[0].model}, ${availableParallelism()} CPUs, Linux ${release()}, Node ${process.version}`);
for (const topic of asked.length > 0 ? asked : known) {
  console.log(`\n## ${topic}`);
  if ((await runTypeScript(`bench/${topic}${SUFFIX}`)) !== 0) process.exitCode = 1;
}
