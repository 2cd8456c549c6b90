import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { openOutput, writeOutput } from '../../src/formats/output-file';
import { scratchDirectory } from '../support/programs';

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const scratch = scratchDirectory();
let directory: string;
let path: string;
const text = (file: string) => fs.readFileSync(file, 'utf8');

beforeEach(() => {
  directory = fs.mkdtempSync(join(scratch, 'out'));
  path = join(directory, 'profile');
});
afterEach(() => vi.unstubAllEnvs());

describe('an output file', () => {
  it('is private, and the file before it is kept through every checkpoint', async () => {
    fs.writeFileSync(path, 'yesterday');
    const output = await openOutput(path);
    await Promise.all([output.write('first'), output.write(['sec', Buffer.from('o'), 'nd'])]);
    await output.close();
    expect([text(path), text(`${path}.old`), output.oldPath]).toEqual(['second', 'yesterday', `${path}.old`]);
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
    expect(fs.readdirSync(directory)).toEqual(['profile', 'profile.old']);
  });

  it('changes nothing until a write succeeds', async () => {
    fs.writeFileSync(path, 'yesterday');
    function* failing() {
      yield 'x'.repeat(1e6);
      throw new Error('gave up');
    }
    await expect(writeOutput(path, failing())).rejects.toThrow('gave up');
    expect([fs.readdirSync(directory), text(path)]).toEqual([['profile'], 'yesterday']);
  });

  it('fails on opening, with the cause and a fix', async () => {
    await expect(openOutput(join(path, 'inside'))).rejects.toMatchObject({
      message: expect.stringContaining('its directory does not exist'),
      fix: expect.stringContaining('-o'),
    });
    await expect(openOutput(directory)).rejects.toThrow('it is a directory');
    await expect(openOutput('')).rejects.toThrow('empty');
  });

  it('replaces a symbolic link, planted before or after opening, and leaves its target alone', async () => {
    const victim = join(directory, 'victim');
    fs.writeFileSync(victim, 'precious');
    fs.symlinkSync(victim, path);
    fs.symlinkSync(victim, `${path}.old`);
    const output = await openOutput(path);
    await output.write('first');
    fs.unlinkSync(path);
    fs.symlinkSync(victim, path);
    await output.write('second');
    await output.close();
    expect([text(victim), text(path)]).toEqual(['precious', 'second']);
  });

  it('stays in its directory when that is swapped for a link', async () => {
    const output = await openOutput(path);
    const elsewhere = fs.mkdtempSync(join(scratch, 'elsewhere'));
    fs.renameSync(directory, `${directory}.moved`);
    fs.symlinkSync(elsewhere, directory);
    await output.write('data');
    await output.close();
    expect([fs.readdirSync(elsewhere), text(`${directory}.moved/profile`)]).toEqual([[], 'data']);
  });

  it('is written in place, once, when it is a pipe or a device', async () => {
    execFileSync('mkfifo', [path]);
    const output = await openOutput(path);
    const [, received] = await Promise.all([output.write('data'), readFile(path, 'utf8')]);
    expect([received, output.rewritable, fs.statSync(path).isFIFO()]).toEqual(['data', false, true]);
    await expect(output.write('more')).rejects.toThrow('only once');
    expect((await openOutput('/dev/null')).rewritable).toBe(false);
  });
});

describe.runIf(isRoot)('an output file of root', () => {
  it('belongs to the user who ran sudo', async () => {
    vi.stubEnv('SUDO_UID', '1234');
    vi.stubEnv('SUDO_GID', '4321');
    await writeOutput(path, 'data');
    expect(fs.statSync(path)).toMatchObject({ uid: 1234, gid: 4321 });
  });

  it("follows its own link to a directory, but not another user's", async () => {
    fs.symlinkSync('.', join(directory, 'link'));
    await writeOutput(join(directory, 'link/profile'), 'data');
    expect(text(path)).toBe('data');
    fs.lchownSync(join(directory, 'link'), NOBODY, NOBODY);
    await expect(openOutput(join(directory, 'link/profile'))).rejects.toThrow("another user's symbolic link");
  });

  it('keeps the last good content when the disk fills', async () => {
    const { buildSync } = await import('esbuild');
    const contents = `import { openOutput } from '../../src/formats/output-file';
      const output = await openOutput(process.argv[2]);
      await output.write('good');
      await output.write('x'.repeat(1e6)).catch((error) => console.log(error.message));`;
    const outfile = join(scratch, 'fill.mjs');
    const stdin = { contents, resolveDir: import.meta.dirname };
    buildSync({ stdin, outfile, bundle: true, format: 'esm', platform: 'node' });
    const script = 'mount -t tmpfs -o size=64k none "$1" && "$2" "$3" "$1/out" && ls -A "$1" && cat "$1/out"';
    const args = ['--mount', 'sh', '-c', script, 'sh', directory, process.execPath, outfile];
    const { stdout } = spawnSync('unshare', args, { encoding: 'utf8' });
    expect(stdout).toBe(`cannot write ${directory}/out: no space is left on the device\nout\ngood`);
  });
});
