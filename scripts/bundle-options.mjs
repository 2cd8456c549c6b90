import { existsSync, readdirSync } from 'node:fs';

// Each file in scripts/bundle-plugins exports one esbuild plugin.
const pluginDirectory = new URL('bundle-plugins/', import.meta.url);
const pluginFiles = existsSync(pluginDirectory) ? readdirSync(pluginDirectory) : [];
const plugins = await Promise.all(pluginFiles.map(async (f) => (await import(new URL(f, pluginDirectory))).default));

/** What esbuild needs to turn any of the project's TypeScript into a program for Node. */
export const nodeBundleOptions = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['koffi'],
  define: { 'process.env.NODE_ENV': '"production"' },
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: "import { createRequire as __require__ } from 'node:module'; const require = __require__(import.meta.url);",
  },
  plugins,
  logLevel: 'warning',
};
