// npm runs this before it packs, when it installs from git, and after `npm install` in a checkout.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const { env } = process;
const here = realpathSync('.');
const inTemporaryClone = basename(here).startsWith('git-clone');
// To install from git, npm first runs a second `npm install` in a temporary clone, and then packs that clone.
const isOwnInstall = ['install', 'ci'].includes(env.npm_command) && realpathSync(env.INIT_CWD ?? '/') === here;

/**
 * That second install inherits `--global` by mistake, and replaces the directory being installed to with a link to the
 * clone, which is about to be deleted. This puts the directory back, with the dependencies that were unpacked into it.
 */
function mendGlobalInstall() {
  const destination = join(env.npm_config_global_prefix ?? '/', 'lib/node_modules', env.npm_package_name);
  if (!existsSync(destination) || realpathSync(destination) !== here) return;
  unlinkSync(destination);
  for (const dependency of ['node_modules/koffi', 'node_modules/@koromix']) {
    cpSync(dependency, join(destination, dependency), { recursive: true });
  }
}

// Fetching a checkout's dependencies must not call for compilers: `make` installs those, and builds.
if (isOwnInstall && (inTemporaryClone || env.npm_config_global !== 'true')) process.exit(0);

const { status, error } = spawnSync('make', ['--silent', 'package'], { stdio: 'inherit' });
if (error) console.error(`Building wallprof needs make: ${error.message}`);
if (status !== 0) process.exit(1);
if (inTemporaryClone) mendGlobalInstall();
