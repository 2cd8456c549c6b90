import { basename } from 'node:path';
import { ProfileBuilder } from '../../profile/builder';
import { BLOCKED, MARKERS, NONE, type Notice, type Profile, RUNNING } from '../../profile/model';
import type { ImportContext } from '../importers';
import type { Input } from '../input/input';
import { MAX_METRICS, MAX_STACK_DEPTH, tooDeep, tooManyMetrics } from '../input/limits';
import { detached, readLines, SkippedLines } from '../input/lines';
import { type FrameLine, FrameReader } from './frame-reader';
import { SampleClock } from './sample-clock';
import {
  type Header,
  INVENTED_ORDER_COMMENT,
  isComment,
  parseBareHeader,
  parseHeader,
  parseOwner,
  TIME_EVENTS,
} from './syntax';

const ON_CPU_EVENT = /^(cpu-clock|task-clock|(cpu\w*\/)?(cpu-|ref-)?cycles|instructions)\b/;
/** What `perf script -F +srcline` puts under each frame. */
const SOURCE_LINE = /^ {2}\S.*(:\d+|:\?|\[[0-9a-f]+\])( \(inlined\))?$/;

interface Event {
  readonly metric: number;
  readonly isTime: boolean;
  readonly state: number;
}

class PerfScriptParser {
  readonly skipped = new SkippedLines();
  private readonly builder = new ProfileBuilder();
  private readonly frameReader = new FrameReader(this.builder.entities);
  private readonly clock = new SampleClock();
  private readonly threads = new Map<string, number>();
  private readonly events = new Map<string | undefined, Event>();
  private readonly owner = { thread: 0, stack: NONE, window: 0 };
  /** The sample that is being read. It ends at the next header, so empty lines and comments can be anywhere. */
  private header: Header | undefined;
  private readonly chain: FrameLine[] = [];
  private afterEmptyLine = true;
  private timesAreReal = true;
  private sawModules = false;
  private lastFrameLineNumber = 0;
  private lineNumber = 0;

  readLine(line: string, lineNumber: number): void {
    this.lineNumber = lineNumber;
    if (line === '') {
      this.afterEmptyLine = true;
      return;
    }
    const known = this.header && this.frameReader.known(line);
    if (known) this.addFrame(known);
    else this.readNewLine(line);
  }

  /** A file that was cut in a call chain has lost the outermost callers of its last sample. */
  finish(input: Input, endsWithNewline: boolean): { profile: Profile; notices: Notice[] } {
    const notices = this.skipped.notices(input);
    const inChain = this.lastFrameLineNumber === this.lineNumber;
    if (!endsWithNewline && inChain && this.sawModules && !this.chain.at(-1)?.hasModule) {
      const { entities } = this.builder;
      const truncated = entities.frame(entities.func(MARKERS.truncated, { kind: 'marker' }));
      this.chain.splice(-1, 1, { frames: [truncated], hasModule: true });
      notices.push({ message: `${input.name} is cut short in line ${this.lineNumber}` });
    }
    this.endSample();
    if (this.events.size === 0) throw this.skipped.nothingUsable();
    const durationNs = this.clock.finish(this.builder);
    const tooMany = { message: 'It has too many samples to keep their order.' };
    const meta = { title: basename(input.name), origin: 'perf script', durationNs };
    const profile = this.builder.build({ ...meta, notices: this.clock.overflowed ? [tooMany] : [] });
    return { profile: { ...profile, defaultMetric: profile.metrics[0].name }, notices };
  }

  private readNewLine(line: string): void {
    if (line.trim() === '') {
      this.afterEmptyLine = true;
      return;
    }
    if (isComment(line)) {
      if (line === INVENTED_ORDER_COMMENT) this.timesAreReal = false;
      return;
    }
    // perf starts a frame with a tab, and never a header.
    const header = line[0] === '\t' ? undefined : (parseHeader(line) ?? (this.afterEmptyLine && parseBareHeader(line)));
    if (header) {
      this.endSample();
      this.afterEmptyLine = false;
      if (!header.event?.startsWith('PERF_RECORD_') && !header.rest.startsWith('PERF_RECORD_')) this.header = header;
      return;
    }
    if (this.header && SOURCE_LINE.test(line)) return;
    const frame = this.frameReader.read(line);
    if (frame && this.header) {
      this.addFrame(frame);
      return;
    }
    this.skipped.add(line, this.lineNumber, frame ? 'is a frame of no sample' : 'is neither a sample nor a frame');
    // It stands where a header would, so the frames after it are not those of the sample before.
    if (this.afterEmptyLine) this.endSample();
  }

  private addFrame(frame: FrameLine): void {
    if (this.chain.push(frame) > MAX_STACK_DEPTH) throw tooDeep(`line ${this.lineNumber}`);
    this.lastFrameLineNumber = this.lineNumber;
    this.sawModules ||= frame.hasModule;
    this.afterEmptyLine = false;
  }

  private endSample(): void {
    const { header, chain, owner, builder } = this;
    if (!header) return;
    this.header = undefined;
    const onlyFrame = chain.length === 0 && (this.frameReader.known(header.rest) ?? this.frameReader.read(header.rest));
    if (onlyFrame) chain.push(onlyFrame);
    const leaf: FrameLine | undefined = chain[0];
    owner.stack = NONE;
    let depth = 0;
    for (let line = chain.pop(); line; line = chain.pop()) {
      const { frames } = line;
      depth += frames.length;
      for (let at = frames.length - 1; at >= 0; at--) owner.stack = builder.entities.stack(owner.stack, frames[at]);
    }
    if (depth > MAX_STACK_DEPTH) throw tooDeep(`the sample before line ${this.lineNumber}`);
    if (leaf?.filler) return;

    const event = this.events.get(header.event) ?? this.addEvent(header);
    const state = leaf?.waiting?.state ?? event.state;
    const wait = leaf?.waiting?.wait ?? NONE;
    const period = Math.min(Number(header.period), 2 ** 64) || 1;
    owner.thread = this.threads.get(header.owner) ?? this.addThread(detached(header.owner));
    if (header.time !== undefined && this.timesAreReal) {
      const ns = this.clock.timeNs(header.time);
      owner.window = this.clock.windowAt(ns);
      if (event.metric === 0) this.clock.add(owner, state, wait, ns, event.isTime ? period : 0);
    }
    builder.addValue(builder.sample(owner, state, wait), event.metric, period);
  }

  private addThread(owner: string): number {
    const thread = this.builder.entities.thread(parseOwner(owner));
    this.threads.set(owner, thread);
    return thread;
  }

  private addEvent({ event: slice, period }: Header): Event {
    if (this.events.size >= MAX_METRICS) throw tooManyMetrics();
    const text = slice && detached(slice);
    // How precise the addresses are makes no other metric; whether the kernel or the user is counted does.
    const name = text?.replace(/(:[ukh]*)[pPHG]+$/, '$1').replace(/:$/, '') ?? 'samples';
    const isTime = period !== undefined && TIME_EVENTS.has(name.replace(/:[ukh]+$/, ''));
    // Our own wall-clock samples, which have a period, name every state but this one.
    const isRunning = ON_CPU_EVENT.test(name) || (isTime && name === 'wall-clock');
    const state = isRunning ? RUNNING : name === 'offcpu-time' ? BLOCKED : NONE;
    const event = { metric: this.builder.metric(name, isTime ? 'nanoseconds' : 'count'), isTime, state };
    this.events.set(text, event);
    return event;
  }
}

/** Each event becomes a metric, weighed by period. The text streams through; only distinct stacks are kept. */
export async function readPerfScript(input: Input, { onNotice }: ImportContext): Promise<Profile> {
  const parser = new PerfScriptParser();
  const endsWithNewline = await readLines(input, (line, lineNumber) => parser.readLine(line, lineNumber));
  const { profile, notices } = parser.finish(input, endsWithNewline);
  for (const notice of notices) onNotice(notice);
  return profile;
}
