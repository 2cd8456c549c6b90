import { StringDecoder } from 'node:string_decoder';
import type { Notice } from '../../profile/model';
import { formatCount, plural } from '../../text/quantities';
import type { Input } from './input';
import { BadInputError, MAX_LINE_CHARACTERS } from './limits';

const CARRIAGE_RETURN = 13;
const BYTE_ORDER_MARK = 0xfeff;

function encodingOf(head: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const [first, second, third, fourth] = head;
  // Without a byte-order mark, UTF-16 shows by the zero half of each ASCII character.
  if ((first === 0xff && second === 0xfe) || (first && !second && third && fourth === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (!first && second && !third && fourth)) return 'utf-16be';
  return 'utf-8';
}

function decoderFor(head: Buffer): (chunk: Buffer) => string {
  const encoding = encodingOf(head);
  if (encoding === 'utf-8') {
    const decoder = new StringDecoder('utf8');
    return (chunk) => decoder.write(chunk);
  }
  const decoder = new TextDecoder(encoding);
  return (chunk) => decoder.decode(chunk, { stream: true });
}

/** The first lines of a text, the last of which may be cut. Binary data has none. */
export function headLines(head: Buffer): string[] {
  const text = decoderFor(head)(head);
  if (text.slice(0, 4096).includes('\0')) return [];
  return text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
}

/** Calls `onLine` for each line, without its end. Returns whether the last line had an end. */
export async function readLines(input: Input, onLine: (line: string, lineNumber: number) => void): Promise<boolean> {
  const decode = decoderFor(input.head);
  const lineEnd = input.head.includes('\r') && !input.head.includes('\n') ? '\r' : '\n';
  let lineNumber = 0;
  const emit = (line: string): void => {
    // Files that were joined end to end have a byte-order mark at each joint.
    const start = line.length > 0 && line.charCodeAt(0) === BYTE_ORDER_MARK ? 1 : 0;
    let end = line.length;
    while (end > start && line.charCodeAt(end - 1) === CARRIAGE_RETURN) end--;
    onLine(end - start === line.length ? line : line.slice(start, end), ++lineNumber);
  };
  let unfinished = '';
  for await (const chunk of input.chunks) {
    const text = decode(chunk);
    let start = 0;
    for (let end = text.indexOf(lineEnd); end >= 0; end = text.indexOf(lineEnd, start)) {
      emit(unfinished + text.slice(start, end));
      unfinished = '';
      start = end + 1;
    }
    unfinished += text.slice(start);
    if (unfinished.length > MAX_LINE_CHARACTERS) {
      throw new BadInputError(
        `line ${lineNumber + 1} is longer than the limit of ${formatCount(MAX_LINE_CHARACTERS)} characters`,
      );
    }
  }
  if (unfinished) emit(unfinished);
  return !unfinished;
}

/** A copy that can be kept. V8 holds on to the whole chunk of text for as long as any slice of it lives. */
export function detached(slice: string): string {
  return Buffer.from(slice).toString();
}

export function quoteLine(line: string): string {
  return `"${line.length > 60 ? `${line.slice(0, 60)}…` : line}"`;
}

/** Counts the lines that a reader could not use, and remembers the first. */
export class SkippedLines {
  private count = 0;
  private first = '';

  add(line: string, lineNumber: number, cause: string): void {
    if (this.count++ === 0) this.first = `line ${lineNumber} ${cause}: ${quoteLine(line.trim())}`;
  }

  notices(input: Input): Notice[] {
    return this.count === 0
      ? []
      : [{ message: `skipped ${plural(this.count, 'line')} of ${input.name}; ${this.first}` }];
  }

  nothingUsable(): BadInputError {
    return new BadInputError(`it holds no samples${this.first ? `; ${this.first}` : ''}`);
  }
}
