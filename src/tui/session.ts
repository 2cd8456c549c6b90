import { EventEmitter } from 'node:events';
import type { Filter } from '../aggregate/tables/filter';
import { errorMessage } from '../base/errors';
import type { Notice } from '../base/notices';
import type { Profile } from '../profile/model';
import type { ProfileSource, SourceEvent } from '../profile/source';
import { Annotator } from './annotator';
import { CommandOutput } from './command-output';
import { hint } from './drawing/bar';
import { block, type Size, span } from './drawing/line';
import type { Theme } from './drawing/theme';
import { drawFrame } from './frame';
import { deriveFor, MAX_STEPS, STEP_MS } from './model/derived';
import { keyOf } from './model/keys';
import type { Feed } from './model/pane';
import { isLarge, metricChoices, type Subject, viewsOf } from './model/shown';
import { INITIAL_STATE, type UiState, withMessage } from './model/state';
import type { PacedScreen } from './pacer';
import { emptyNote } from './panes/pieces';
import { exportShown, saveRecording } from './saving';
import type { Frame } from './screen';
import type { Input } from './terminal/input';
import { type Effect, mayRecompute, update } from './update';

export interface SessionOptions {
  readonly filter?: Filter;
  /** Makes this a diff: the source gives the later profile. */
  readonly baseline?: Profile;
  readonly normalize?: boolean;
  readonly rates?: boolean;
  /** Stands in place of the profile's own. */
  readonly title?: string;
  readonly sourceDirs?: readonly string[];
  /** What was said before the UI came up. */
  readonly notices?: readonly Notice[];
  /** Set when quitting would end a command of the user's. */
  readonly asksBeforeQuitting?: boolean;
}

/** Even a large recording sends a profile more often than this. */
const STALE_MS = 6000;
const OUTPUT_REDRAW_MS = 200;
/** A live profile that takes longer than this to draw is replaced less often, so that keys still get their turn. */
const EASY_DRAW_MS = 60;
const REST_PER_DRAW = 10;

/** Every view, and the flame graph in each metric and upside down. */
function likelyNext({ feed }: Subject): Partial<UiState>[] {
  return [
    ...viewsOf(feed).map((view) => ({ view })),
    ...metricChoices(feed).map((metric) => ({ view: 'flame' as const, metric })),
    { view: 'flame', inverted: true },
  ];
}

/** Joins a source, the state and the keys. It is the only part of the UI that changes or has effects. */
export class Session extends EventEmitter<{ change: [] }> implements PacedScreen {
  /** Settles when the user quits, once what is being saved is on disk. */
  readonly finished: Promise<void>;
  readonly output = new CommandOutput();
  exitCode?: number;
  /** The user quit with Ctrl-C, which a launched command is then to get. */
  wasInterrupted = false;
  private readonly asksBeforeQuitting: boolean;
  private isAsking = false;
  private finish!: () => void;
  private state: UiState;
  private feed: Omit<Feed, 'profile'>;
  private shown?: Profile;
  private latest?: Profile;
  private takenAtMs = { shown: 0, latest: 0 };
  private shownIsNew = false;
  private lastDrawn?: { size: Size; theme: Theme };
  private nextStep?: NodeJS.Timeout;
  private nextProfileAtMs = 0;
  private unprepared: Partial<UiState>[] = [];
  private readonly annotator: Annotator;
  private outputTimer?: NodeJS.Timeout;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly source: ProfileSource,
    {
      filter = {},
      baseline,
      normalize = false,
      rates,
      notices = [],
      sourceDirs = [],
      title,
      asksBeforeQuitting = false,
    }: SessionOptions = {},
  ) {
    super();
    this.asksBeforeQuitting = asksBeforeQuitting;
    this.finished = new Promise<void>((resolve) => {
      this.finish = resolve;
    }).then(() => this.writing);
    this.state = {
      ...INITIAL_STATE,
      normalize,
      metric: filter.metric,
      showIdle: filter.idle ?? false,
      tasks: filter.tasks ?? false,
    };
    this.feed = { live: source.live, title, filter, baseline, rates, notices, output: [] };
    this.annotator = new Annotator(sourceDirs, (annotation) => {
      this.feed = { ...this.feed, annotation };
      this.emit('change');
    });
    source.listen((event) => this.receive(event));
    if (source.live) {
      const timer = setInterval(() => this.staleMs() && this.emit('change'), 1000).unref();
      this.finished.then(() => clearInterval(timer));
    }
  }

  quit(): void {
    this.finish();
  }

  draw(size: Size, theme: Theme): Frame {
    this.lastDrawn = { size, theme };
    const frame = this.drawScreen(size, theme);
    if (!this.isAsking) return frame;
    const answers = [...hint('y', 'end it', theme), ...hint('n', 'stay', theme)];
    return { ...frame, footer: { left: [span(' Quit, and end the command?', theme.warning)], right: answers } };
  }

  private drawScreen(size: Size, theme: Theme): Frame {
    const subject = this.subject();
    if (subject) return this.drawProfile(subject, size, theme);
    const paneSize = { ...size, height: size.height - 2 };
    const note = [this.feed.ended ?? 'Taking the first samples…', this.feed.notices.at(-1)?.message ?? '']
      .join(' ')
      .trim();
    return {
      header: [{ left: [span(' wallprof', theme.key)] }],
      body: block(emptyNote(note, paneSize, theme), paneSize),
      footer: { left: [], right: hint(keyOf('quit'), 'quit', theme) },
    };
  }

  handle(input: Input, size: Size): void {
    const subject = this.subject();
    const key = input.type === 'key' ? input.key : undefined;
    this.wasInterrupted ||= key === 'ctrl-c';
    if (this.isAsking) {
      this.isAsking = key === undefined;
      if (key === 'y' || key === 'q' || key === 'ctrl-c') this.quit();
      this.changed();
      return;
    }
    if (!subject) {
      if (key === 'q' || key === 'ctrl-c') this.quitOrAsk();
      this.changed();
      return;
    }
    const { state, effect } = update(subject, input, size);
    this.state = state;
    if (effect) this.perform(effect, subject);
    if (subject.state.frozen) this.showLatest();
    this.changed();
  }

  mayTakeLong(input: Input): boolean {
    const subject = this.subject();
    return subject !== undefined && isLarge(subject.feed.profile) && mayRecompute(subject, input);
  }

  workToward(input: Input, size: Size): boolean {
    const subject = this.subject();
    return !subject || !this.mayTakeLong(input) || deriveFor(STEP_MS, () => update(subject, input, size));
  }

  prepare(size: Size, theme: Theme): boolean {
    const subject = this.subject();
    const changes = this.unprepared.shift();
    if (subject && changes) drawFrame({ ...subject, state: { ...subject.state, panels: [], ...changes } }, size, theme);
    return this.unprepared.length > 0;
  }

  private quitOrAsk(): void {
    this.isAsking = this.asksBeforeQuitting && this.exitCode === undefined && !this.wasInterrupted;
    if (!this.isAsking) this.quit();
  }

  private drawProfile(subject: Subject, size: Size, theme: Theme): Frame {
    const isFinal = !this.feed.live || this.feed.ended;
    if (this.shownIsNew && isFinal && isLarge(subject.feed.profile)) this.unprepared = likelyNext(subject);
    this.shownIsNew = false;
    return drawFrame(subject, size, theme);
  }

  private showInSteps(profile: Profile, takenAtMs: number, { size, theme }: { size: Size; theme: Theme }): void {
    let [stepCount, busyMs] = [0, 0];
    const step = (): void => {
      this.nextStep = undefined;
      if (this.state.frozen) return;
      const startMs = performance.now();
      const next = { feed: { ...this.feed, profile }, state: this.state };
      const isReady = deriveFor(STEP_MS, () => drawFrame(next, size, theme));
      busyMs += performance.now() - startMs;
      if (isReady || ++stepCount === MAX_STEPS) {
        this.nextProfileAtMs = performance.now() + REST_PER_DRAW * (busyMs - EASY_DRAW_MS);
        this.show(profile, takenAtMs);
        this.changed();
      } else this.nextStep = setTimeout(step, 1).unref();
    };
    this.nextStep = setTimeout(step, 1).unref();
  }

  private subject(): Subject | undefined {
    return this.shown && { feed: { ...this.feed, profile: this.shown, staleMs: this.staleMs() }, state: this.state };
  }

  private staleMs(): number | undefined {
    const ageMs = performance.now() - this.takenAtMs.shown;
    const isFollowing = this.shown && this.feed.live && !this.feed.ended && !this.state.frozen;
    return isFollowing && ageMs > STALE_MS ? ageMs : undefined;
  }

  private showLatest(): void {
    if (!this.state.frozen && this.latest && this.shown !== this.latest) this.show(this.latest, this.takenAtMs.latest);
  }

  private show(profile: Profile, takenAtMs: number): void {
    clearTimeout(this.nextStep);
    this.nextStep = undefined;
    this.shown = profile;
    this.takenAtMs.shown = takenAtMs;
    this.shownIsNew = true;
  }

  private changed(): void {
    const subject = this.subject();
    if (subject) this.annotator.follow(subject);
    this.emit('change');
  }

  private perform(effect: Effect, subject: Subject): void {
    if (effect.type === 'quit') {
      this.quitOrAsk();
    } else if (effect.type === 'type') {
      this.source.command?.type(effect.text);
    } else if (effect.type === 'save' || effect.type === 'export') {
      const write = effect.type === 'save' ? saveRecording : exportShown;
      this.state = withMessage(this.state, `Writing ${effect.path}…`);
      this.writing = this.writing.then(async () => {
        const message = await write(subject, effect.path).then(
          (text) => ({ text }),
          (error) => ({ text: `Not written: ${errorMessage(error)}.`, failure: true }),
        );
        this.state = { ...this.state, message };
        this.changed();
      });
    } else if (this.feed.ended) {
      this.state = withMessage(this.state, 'The recording is over, so there would be nothing left.');
    } else {
      this.source.clear();
      this.nextProfileAtMs = 0;
      const narrowings = this.state.narrowings.filter(({ kind }) => kind !== 'range');
      this.state = withMessage({ ...this.state, narrowings, timeline: {}, frozen: false }, 'Cleared.');
    }
  }

  private receive(event: SourceEvent): void {
    if (event.type === 'output') {
      this.keepOutput(event.text);
      return;
    }
    if (event.type === 'profile') {
      if (!this.latest) this.state = { ...this.state, view: this.firstView(event.profile) };
      this.latest = event.profile;
      this.takenAtMs.latest = event.takenAtMs ?? performance.now();
      if (this.state.frozen || (!this.feed.ended && performance.now() < this.nextProfileAtMs)) return;
      if (this.shown && this.lastDrawn && !this.feed.ended && isLarge(event.profile)) {
        if (!this.nextStep) this.showInSteps(event.profile, this.takenAtMs.latest, this.lastDrawn);
        return;
      }
      this.showLatest();
    } else if (event.type === 'notice') {
      this.feed = { ...this.feed, notices: [...this.feed.notices, event.notice] };
    } else {
      this.feed = { ...this.feed, ended: event.reason, exitCode: event.exitCode };
      this.exitCode = event.exitCode;
      this.showLatest();
    }
    this.changed();
  }

  /** Other profilers' files say little about threads. */
  private firstView({ meta }: Profile): UiState['view'] {
    return this.feed.baseline ? 'functions' : meta.origin === 'wallprof' ? 'threads' : 'flame';
  }

  private keepOutput(text: string): void {
    this.output.add(text);
    // A chatty command must not make the UI draw for each of its lines.
    this.outputTimer ??= setTimeout(() => {
      this.outputTimer = undefined;
      const first = this.feed.output.length === 0;
      this.feed = { ...this.feed, output: this.output.lines };
      if (first || this.state.panels.at(-1)?.name === 'output') this.changed();
    }, OUTPUT_REDRAW_MS).unref();
  }
}
