// Fits Ink 6 to a screen that changes every second for days.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';

const EDITS = {
  // These keep every string for ever, and a live profile never shows the same one twice.
  'measure-text.js': ['cache.set(text, dimensions);', ''],
  'wrap-text.js': ['cache[cacheKey] = wrappedText;', ''],
  // This one lasts a single frame, though most keys leave the bars as they were.
  'output.js': [
    'caches = new OutputCaches();',
    'static recent; caches = (Output.recent = Output.recent?.styledChars.size < 32 ? Output.recent : new OutputCaches());',
  ],
};

export default {
  name: 'ink',
  setup(build) {
    build.onLoad({ filter: /\/ink\/build\/(measure-text|wrap-text|output)\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const [before, after] = EDITS[basename(path)];
      if (!source.includes(before)) throw new Error(`${path} has changed: check what its cache does now`);
      return { contents: source.replace(before, after) };
    });
    // Yoga would fetch its WebAssembly from a data URL, and loading Node's HTTP client for that is a third of Ink's start.
    build.onLoad({ filter: /\/yoga-wasm-base64-esm\.js$/ }, async ({ path }) => ({
      contents: `const fetch = undefined;\n${await readFile(path, 'utf8')}`,
    }));
    // With DEV=true in the environment Ink would load React's developer tools, which are not installed.
    build.onLoad({ filter: /\/ink\/build\/devtools\.js$/ }, () => ({ contents: '' }));
  },
};
