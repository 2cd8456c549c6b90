// run.mjs SCRIPT.ts [ARGUMENT...]
import { runTypeScript } from './run-typescript.mjs';

process.exitCode = await runTypeScript(process.argv[2], process.argv.slice(3));
