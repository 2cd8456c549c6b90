import { basename } from 'node:path';
import { ProfileBuilder } from '../../profile/builder';
import { NONE, type Profile } from '../../profile/model';
import { namedFunction } from '../imported-names';
import type { ImportContext } from '../importers';
import type { Input } from '../input/input';
import { MAX_STACK_DEPTH, tooDeep } from '../input/limits';
import { detached, readLines, SkippedLines } from '../input/lines';
import { isFoldedComment, KERNEL_SUFFIX, splitFoldedLine } from './syntax';

interface CountedRow {
  readonly row: number;
  readonly count: number;
}

/** The format does not say whether the root is a thread's name, or what the unit is: they stay a frame and a count. */
export async function readFolded(input: Input, { onNotice }: ImportContext): Promise<Profile> {
  const builder = new ProfileBuilder();
  const { entities } = builder;
  const metric = builder.metric('samples', 'count');
  const owner = { thread: entities.thread({}), stack: NONE, window: 0 };
  const frames = new Map<string, number>();
  const skipped = new SkippedLines();
  let allHaveTwoCounts = true;

  function addFrame(label: string): number {
    const func = label.endsWith(KERNEL_SUFFIX)
      ? namedFunction(entities, label.slice(0, -KERNEL_SUFFIX.length), { kind: 'kernel' })
      : namedFunction(entities, label, { kind: label.endsWith('_[j]') ? 'jit' : 'native' });
    const frame = entities.frame(func);
    frames.set(label, frame);
    return frame;
  }

  function read(line: string, lineNumber: number): CountedRow | undefined {
    const trimmed = line.trim();
    if (!trimmed || isFoldedComment(trimmed)) return undefined;
    const parts = splitFoldedLine(trimmed);
    if (!parts) {
      skipped.add(line, lineNumber, 'is not a stack followed by a count');
      return undefined;
    }
    allHaveTwoCounts &&= splitFoldedLine(parts.stack) !== undefined;
    const labels = parts.stack.split(';', MAX_STACK_DEPTH + 1);
    if (labels.length > MAX_STACK_DEPTH) throw tooDeep(`line ${lineNumber}`);
    owner.stack = NONE;
    for (const label of labels) {
      if (label) owner.stack = entities.stack(owner.stack, frames.get(label) ?? addFrame(detached(label)));
    }
    const counted = { row: builder.sample(owner, NONE, NONE), count: parts.count };
    readAgain(counted);
    return counted;
  }

  function readAgain({ row, count }: CountedRow): boolean {
    builder.addValue(row, metric, count);
    return true;
  }

  await readLines(input, { read, readAgain });
  const profile = builder.build({ title: basename(input.name), origin: 'folded' });
  if (profile.samples.length === 0) throw skipped.nothingUsable();
  for (const notice of skipped.notices(input)) onNotice(notice);
  if (allHaveTwoCounts && profile.samples.length > 1) {
    onNotice({
      message: `every line of ${input.name} ends in two numbers, as difffolded.pl writes; the first is read as part of a name`,
      fix: 'To compare two profiles: wallprof diff BEFORE AFTER',
    });
  }
  return profile;
}
