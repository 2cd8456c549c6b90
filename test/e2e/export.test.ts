import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { encodeRecording } from '../../src/formats/pprof/write';
import { loadWithNotices, scratchFiles } from '../formats/support/files';
import { MS, recordingOf, SERVICE, stackTotals } from '../formats/support/profiles';
import { start, until, WALLPROF, wallprof } from '../support/programs';

const { directory, save } = scratchFiles();
const exportHere = (...args: string[]) => wallprof(['export', ...args], { cwd: directory });
beforeAll(async () => void save(await encodeRecording(recordingOf(SERVICE)), 'wallprof.pb.gz'));

describe('wallprof export', () => {
  it('filters the default file to standard output', async () => {
    const outcome = await exportHere('--format', 'folded', '--metric', 'cpu', '--thread', 'server', '--to', '0.95');
    expect(outcome).toMatchObject({ status: 0, stderr: '' });
    expect(outcome.stdout).toBe('server;main;handle;parse;scan 10000\nserver;main;handle;render 40000\n');
  });

  it('merges standard input with a file', async () => {
    const { child, done } = start(process.execPath, [WALLPROF, 'export', '-', save('a;b 2\n'), '--format', 'folded']);
    child.stdin?.end('a;b 1\n');
    expect((await done).stdout).toBe('a;b 3\n');
  });

  it.each([
    ['a.svg', /^<\?xml.*<script>/s],
    ['a.HTML', /^<!doctype html>/],
    ['trace.json', /"traceEvents"/],
    ['a.json', /speedscope\.app/],
    ['callgrind.out.7', /^# callgrind format/],
  ])('picks the format of %s by its name', async (name, content) => {
    expect(await exportHere('-o', name)).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(readFileSync(join(directory, name), 'utf8')).toMatch(content);
  });

  it('writes a filtered recording', async () => {
    await exportHere('--focus', 'compress', '-o', 'part.pb.gz');
    const { profile, notices } = await loadWithNotices([join(directory, 'part.pb.gz')]);
    expect([stackTotals(profile), notices]).toEqual([{ 'Worker 1;start;work;work;compress': 30 * MS }, []]);
    expect(profile.functions.map(({ name }) => name)).not.toContain('render');
  });

  it('leaves nothing behind when it is interrupted', async () => {
    const output = join(directory, 'interrupted');
    mkdirSync(output);
    const args = [WALLPROF, 'export', '--interval', '1us', '-o', join(output, 'huge.perf')];
    const { child, done } = start(process.execPath, args, { cwd: directory });
    const size = (name: string) => statSync(join(output, name), { throwIfNoEntry: false })?.size ?? 0;
    await until(() => readdirSync(output).some((name) => size(name) > 1000), 'the export to begin');
    child.kill('SIGINT');
    expect([(await done).status, readdirSync(output)]).toEqual([130, []]);
  });

  it('says when the filters match nothing', async () => {
    const { status, stderr } = await exportHere('--format', 'svg', '--focus', 'absent');
    expect([status, stderr]).toEqual([0, 'wallprof: no samples match the filters\n']);
  });

  it.each([
    [[], 2, /no format is given\n.*--format with one of svg/],
    [['-o', 'out.xyz'], 2, /out\.xyz does not say which format/],
    [['absent', '-o', 'out.svg'], 1, /cannot read absent: no such file\n$/],
    [['absent', '-o', 'no/out.svg'], 1, /cannot write no\/out\.svg: its directory does not exist/],
  ])('refuses %j and leaves nothing', async (args, status, message) => {
    expect(await exportHere(...args)).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(message) });
    expect(existsSync(join(directory, 'out.svg'))).toBe(false);
  });
});
