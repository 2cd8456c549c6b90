// Copies into dist/ two files that are used as they are: the demangler's WebAssembly, which only a program with mangled
// names pays for, and the script that gives Node its switches under npm.
import { copyFileSync, mkdirSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const { resolve } = createRequire(import.meta.url);
const assets = {
  'demangle.wasm': resolve('gecko-profiler-demangle/index_bg.wasm'),
  'shims/node': resolve('../../src/runtimes/node-shim.sh'),
};

export default {
  name: 'symbol-assets',
  setup(build) {
    const { outdir } = build.initialOptions;
    if (outdir !== 'dist') return;
    build.onEnd(() => {
      mkdirSync(join(outdir, 'shims'), { recursive: true });
      for (const [name, source] of Object.entries(assets)) {
        copyFileSync(source, join(outdir, `${name}.new`));
        renameSync(join(outdir, `${name}.new`), join(outdir, name));
      }
    });
  },
};
