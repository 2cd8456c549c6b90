import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { PerfScriptGrid } from '../../../src/formats/perf-script/grid';
import { writePerfScript } from '../../../src/formats/perf-script/write';
import { BLOCKED, RUNNING } from '../../../src/profile/model';
import { exported, scratchFiles } from '../support/files';
import { arbitraryRecording, MS, recordingOf, SEEDED, SERVICE, stackTotals } from '../support/profiles';

const { load } = scratchFiles();
const headers = (text: string) => text.match(/^[^\t#\n].*$/gm) ?? [];
const times = (text: string) => headers(text).map((header) => header.split(' ')[3]);

describe('the grid', () => {
  it('has one sample a thread a tick, in time order', async () => {
    const { text, notices } = await exported(writePerfScript, recordingOf(SERVICE), 250 * MS);
    expect(headers(text).slice(0, 3)).toEqual([
      'server 100/100 [000] 0.000000: 250000000 wall-clock:',
      'Worker_1 100/101 [000] 0.000000: 250000000 wall-clock:',
      'server 100/100 [000] 0.250000: 250000000 wall-clock:',
    ]);
    expect([headers(text).length, text.endsWith(')\n\n'), notices]).toEqual([8, true, []]);
  });

  it('runs on across rotated profiles as if they were one', () => {
    const steps = [7, 2, 16, 5].map((ms, at) => ['main', `step${at}`, at % 2 ? BLOCKED : RUNNING, ms] as const);
    const grid = new PerfScriptGrid({ intervalNs: 3 * MS });
    const rotated = steps.flatMap((step) => [...grid.feed(recordingOf([step]))]).join('');
    const whole = [...new PerfScriptGrid({ intervalNs: 3 * MS }).feed(recordingOf(steps))].join('');
    expect([times(rotated), rotated.match(/step\d/g)]).toEqual([times(whole), whole.match(/step\d/g)]);
    expect(grid.rounds).toBe(10);
  });

  it('stops after so many rounds', () => {
    const grid = new PerfScriptGrid({ intervalNs: 100 * MS, maxRounds: 13 });
    const counts = [0, 1, 2].map(() => [headers([...grid.feed(recordingOf(SERVICE))].join('')).length, grid.done]);
    expect(counts).toEqual([
      [20, false],
      [6, true],
      [0, true],
    ]);
  });
});

describe('perf-script text', () => {
  it('says that the order is not real when there is no timeline, and is read back without one', async () => {
    const { text, notices } = await exported(writePerfScript, recordingOf(SERVICE, { timeline: false }));
    expect(notices).toEqual([expect.stringContaining('not real')]);
    expect((await load(text)).profile.timeline.length).toBe(0);
  });

  it.each(['wall', 'cpu', 'samples'])('reads back with the same totals of %s', async (defaultMetric) => {
    const roundTrip = fc.asyncProperty(arbitraryRecording(), async (recording) => {
      const profile = { ...recording, defaultMetric };
      fc.pre(Object.keys(stackTotals(profile)).length > 0);
      const back = await load((await exported(writePerfScript, profile)).text);
      expect([stackTotals(back.profile), back.notices]).toEqual([stackTotals(profile), []]);
    });
    await fc.assert(roundTrip, { ...SEEDED, numRuns: 20 });
  });
});
