// Ink 6 keeps every string that it has measured or wrapped, for ever, and a live profile never shows the same one twice.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';

const EDITS = {
  'measure-text.js': 'cache.set(text, dimensions);',
  'wrap-text.js': 'cache[cacheKey] = wrappedText;',
};

export default {
  name: 'ink',
  setup(build) {
    build.onLoad({ filter: /\/ink\/build\/(measure|wrap)-text\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const caching = EDITS[basename(path)];
      if (!source.includes(caching)) throw new Error(`${path} has changed: check whether its cache still grows`);
      return { contents: source.replace(caching, '') };
    });
    // With DEV=true in the environment Ink would load React's developer tools, which are not installed.
    build.onLoad({ filter: /\/ink\/build\/devtools\.js$/ }, () => ({ contents: '' }));
  },
};
