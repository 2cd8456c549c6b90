/** The module of the frames that wallprof adds to what it writes. */
export const OWN_MODULE = 'wallprof';
export const FILLER_FRAME = '[filtered out]';
export const INVENTED_ORDER_COMMENT = '# Totals by thread and stack: the times and the order are not real.';

/** The events whose period is in nanoseconds. */
export const TIME_EVENTS = new Set(['cpu-clock', 'task-clock', 'wall-clock', 'offcpu-time']);

export interface Header {
  /** The thread's name and ids, and the CPU, for `parseOwner`. */
  readonly owner: string;
  /** In seconds. */
  readonly time: string | undefined;
  readonly period: string | undefined;
  readonly event: string | undefined;
  /** A tracepoint's fields, or the only frame of a sample without a call chain. */
  readonly rest: string;
}

/** Headers are far shorter, and this bounds the work of the patterns on a hostile line. */
const HEADER_PREFIX_CHARACTERS = 400;
const DECIMAL_TIME = /(?:^|\s)(\d+\.\d+):(?=\s|$)/;
/** mono-ssp drops a fraction of zero. */
const WHOLE_TIME = /(?<=\])\s+(\d+):(?=\s|$)/;
const AFTER_TIME =
  /^\s*(?:(\d+)(?=\s+\S+:(?:\s|$)|\s+[0-9a-f]+\s+\S+\s+\(|\s*$)\s*)?(?:(\S+):(?:\s|$)|([a-z-]+-clock)\s*$)?/;
/** With no time between them, a number before the event is the period only if the ids cannot be mistaken for it. */
const WITHOUT_TIME =
  /^(.*\S\s+(?:-?\d+\/-?\d+|\[\d+\]))\s+(\d+)\s+(\S+):(?:\s|$)|^(.*?\S\s+(?:-?\d+(?:\/-?\d+)?|\[\d+\]))\s+([a-z]\S*):(?:\s|$)/i;
const OWNER = /^(.*?)(?:(?:^|\s+)(?:(-?\d+)\/)?(-?\d+))?(?:(?:^|\s+)\[-?\d+\])?$/;

export function parseHeader(line: string): Header | undefined {
  const prefix = line.length > HEADER_PREFIX_CHARACTERS ? line.slice(0, HEADER_PREFIX_CHARACTERS) : line;
  const timed = DECIMAL_TIME.exec(prefix) ?? WHOLE_TIME.exec(prefix);
  if (timed) {
    const end = timed.index + timed[0].length;
    const [matched, period, event, bareEvent] = AFTER_TIME.exec(prefix.slice(end)) ?? [''];
    const rest = line.slice(end + matched.length);
    return { owner: line.slice(0, timed.index), time: timed[1], period, event: event ?? bareEvent, rest };
  }
  const untimed = WITHOUT_TIME.exec(prefix);
  if (!untimed) return undefined;
  const [matched, owner = untimed[4], period, event = untimed[5]] = untimed;
  return { owner, time: undefined, period, event, rest: line.slice(matched.length) };
}

/** What `perf script -F comm,tid,ip,sym` writes. Too much else looks like it, unless it follows an empty line. */
export function parseBareHeader(line: string): Header | undefined {
  if (line.length > 100 || !/^[^\t].*\s\d+(\/\d+)?(\s+\[\d+\])?\s*$/.test(line)) return undefined;
  return { owner: line, time: undefined, period: undefined, event: undefined, rest: '' };
}

export function parseOwner(owner: string): { name: string; pid: number; tid: number } {
  const [, name = '', pid, tid] = OWNER.exec(owner.trim()) ?? [];
  return { name, pid: Math.max(0, Number(pid ?? 0)), tid: Math.max(0, Number(tid ?? 0)) };
}

export interface FrameText {
  readonly symbol: string;
  /** Absent when perf was not asked for it, or the line is cut. */
  readonly module: string | undefined;
}

/** Where the parenthesis opens that the one at `close` closes, or -1. */
export function openingParenthesis(text: string, close: number): number {
  for (let at = close, depth = 0; at >= 0; at--) {
    if (text[at] === ')') depth++;
    else if (text[at] === '(' && --depth === 0) return at;
  }
  return -1;
}

/** `address symbol+0xoffset (module)`. Symbols and modules may both hold spaces and parentheses. */
export function parseFrame(line: string): FrameText | undefined {
  const trimmed = line.trim();
  const address = /^(?:0x)?[0-9a-f]{1,16}(?=\s|$)/.exec(trimmed);
  if (!address) return undefined;
  const rest = trimmed.slice(address[0].length);
  const open = rest.endsWith(')') ? openingParenthesis(rest, rest.length - 1) : -1;
  const hasModule = open > 0 && rest[open - 1] === ' ';
  const symbol = (hasModule ? rest.slice(0, open) : rest).trim().replace(/\+0x[0-9a-f]+$/, '');
  return { symbol, module: hasModule ? rest.slice(open + 1, -1).replace(/ \(deleted\)$/, '') : undefined };
}

export function isComment(line: string): boolean {
  return /^\s*#(\s|$)/.test(line) || (line.startsWith('#') && !parseHeader(line));
}

export function looksLikePerfScript(headLines: readonly string[]): boolean {
  // The comments of `perf script --header` can be longer than all that is looked at.
  if (headLines[0] === '# ========' && headLines[1]?.startsWith('# captured on')) return true;
  const lines = headLines.filter((line) => line.trim() && !isComment(line)).slice(0, 100);
  return lines.some((line, at) => {
    const header = parseHeader(line);
    if (header?.time && header.event && /\d\]?$/.test(header.owner.trimEnd())) return true;
    const next = lines[at + 1] ?? '';
    if (!header) return parseBareHeader(line) && /^\t\s*[0-9a-f]+ /.test(next);
    return /\)\s*$/.test(header.rest) ? parseFrame(header.rest) : /^\s|\)\s*$/.test(next) && parseFrame(next);
  });
}
