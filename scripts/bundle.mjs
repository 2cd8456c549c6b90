// Bundles src/ into dist/. Dynamic imports become chunks, so a command loads only what it uses.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const entries = {
  cli: 'src/cli/main.ts',
  index: 'src/index.ts',
  'record-worker': 'src/record/worker.ts',
  'symbol-service': 'src/symbolize/service-main.ts',
};

// Each file in scripts/bundle-plugins exports one esbuild plugin.
const pluginDirectory = new URL('bundle-plugins/', import.meta.url);
const pluginFiles = existsSync(pluginDirectory) ? readdirSync(pluginDirectory) : [];
const plugins = await Promise.all(pluginFiles.map(async (f) => (await import(new URL(f, pluginDirectory))).default));

rmSync('dist/chunks', { recursive: true, force: true });
await build({
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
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
});
