import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { writeFolded } from '../../src/formats/folded/write';
import { RUNNING } from '../../src/profile/model';
import { scratchFiles } from './support/files';
import { arbitraryRecording, HOSTILE_NAMES, recordingOf, SEEDED, SERVICE, stackTotals, sum } from './support/profiles';

const { load } = scratchFiles();
const foldedLines = (profile) =>
  Buffer.concat([...writeFolded(profile)])
    .toString()
    .split(/(?<=\n)/);

describe('writing folded stacks', () => {
  it('gives the thread, the frames and microseconds', () => {
    expect(foldedLines(recordingOf(SERVICE))).toEqual([
      'Worker 1;start;work;lock;futex_wait_[k] 970000\n',
      'Worker 1;start;work;work;compress 30000\n',
      'server;main;handle;parse;scan 10000\n',
      'server;main;handle;query;read;schedule_[k] 900000\n',
      'server;main;handle;render 90000\n',
    ]);
  });

  it('keeps the total of many stacks that are each under a microsecond', () => {
    const tiny = recordingOf(Array.from({ length: 100 }, (_, at) => ['main', `f${at}`, RUNNING, 0.0003] as const));
    expect(sum(foldedLines(tiny).map((line) => Number(line.split(' ')[1])))).toBe(30);
  });

  it('lets no name add a line or a frame', () => {
    const text = foldedLines(recordingOf([['a;b\n', HOSTILE_NAMES, RUNNING, 1]])).join('');
    expect([text.split('\n').length, text.split(';').length]).toEqual([2, 1 + HOSTILE_NAMES.length]);
  });

  it('reads back, and writes again, the same', async () => {
    const roundTrip = fc.asyncProperty(arbitraryRecording(), async (profile) => {
      const lines = foldedLines(profile);
      const back = (await load(lines.join(''))).profile;
      expect(foldedLines(back)).toEqual(lines);
      expect(stackTotals(back)).toEqual(
        Object.fromEntries(Object.entries(stackTotals(profile)).map(([stack, ns]) => [stack, ns / 1e3])),
      );
    });
    await fc.assert(roundTrip, SEEDED);
  });
});

describe('reading folded stacks', () => {
  it.each([
    ['a;Worker 1 7', { 'a;Worker 1': 7 }],
    ['a;b\t2.5e3', { 'a;b': 2500 }],
    ['#pool;b 2', { '#pool;b': 2 }],
    ['gmon;b 2', { 'gmon;b': 2 }],
    ['[unknown];__proto__ 2', { '[unknown];__proto__': 2 }],
  ])('takes %j', async (line, totals) => {
    expect(stackTotals((await load(line)).profile)).toEqual(totals);
  });

  it('counts the lines that it skips, and shows the first', async () => {
    const { profile, notices } = await load('a;b 1\na;c -4\na;d 1,000\na;e\n');
    expect(stackTotals(profile)).toEqual({ 'a;b': 1 });
    expect(notices).toEqual([expect.stringMatching(/skipped 3 lines of .*; line 2 .*"a;c -4"/)]);
  });

  it('warns of a file with two columns of counts', async () => {
    expect((await load('a;b 1 2\na;c 3 4\n')).notices).toEqual([expect.stringContaining('wallprof diff')]);
  });
});
