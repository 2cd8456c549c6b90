import type { ElfFile } from '../../elf/elf-file';
import type { CodeSegments } from '../code-segments';
import { RowList, UNCOVERED } from '../row-list';
import { FixedRule, type RuleSet } from '../rules';
import { FUNCTION_START, Mark, surveyCode } from './code-survey';
import { type DeclaredFunction, declaredFunctions, entryPointOf } from './declared-functions';
import { FrameAnalysis } from './frame-analysis';
import { ruleOfShape, type Shape, UNVISITED } from './frame-shape';
import { cloneHoleRule, knownSequenceRows, linkageTableRows, MAX_CLONE_HOLE_BYTES } from './known-sequences';

/** File offsets of code that no table covers. */
interface Gap {
  readonly start: number;
  readonly end: number;
  readonly isLinkageTable: boolean;
}

export interface GapFindings {
  readonly rows: RowList;
  /** The file offsets at which functions were found to start, sorted. */
  readonly functionStarts: readonly number[];
}

/** Analysis takes about a tenth of a second for each megabyte, and seven bytes of memory for each byte. */
const MAX_ANALYSED_BYTES = 16 * 1024 * 1024;
const MAX_GAPS = 100_000;
const MAX_CODE_SECTIONS = 1024;
/** V8 runs these on the frames of JavaScript functions, which always keep rbp. */
const V8_BUILTIN_PREFIX = 'Builtins_';

/** Derives rules from the instructions themselves for the code that `covered` leaves out. */
export function analyseGaps(elf: ElfFile, code: CodeSegments, covered: RowList, rules: RuleSet): GapFindings {
  const gaps = findGaps(elf, code, covered);
  const rows = new RowList();
  const functionStarts: number[] = [];
  if (gaps.length === 0) return { rows, functionStarts };
  const declared = declaredFunctions(elf, code, (fileOffset) => isInGap(gaps, fileOffset));
  const entryPoint = entryPointOf(elf, code);

  let nextDeclared = 0;
  for (const { start, end, isLinkageTable } of gaps) {
    const bytes = elf.read(start, end - start);
    const firstDeclared = nextDeclared;
    while (declared[nextDeclared]?.fileOffset < end) nextDeclared++;
    const functions = declared.slice(firstDeclared, nextDeclared);
    const cloneRule = cloneHoleRule(bytes, rules);
    if (cloneRule !== undefined) {
      rows.addRange(start, end, cloneRule);
    } else if (isLinkageTable) {
      rows.append(linkageTableRows(bytes, start, rules));
    } else {
      const marks = new Uint8Array(bytes.length);
      for (const { fileOffset } of functions) marks[fileOffset - start] = Mark.declared;
      const shapes = analyse(elf, bytes, start, marks, entryPoint - start);
      const derived = knownSequenceRows(bytes, start, rules).over(shapeRows(shapes, start, rules));
      rows.append(derived.over(builtinRows(functions, end)));
      for (let at = 0; at < marks.length; at++) if (marks[at] & FUNCTION_START) functionStarts.push(start + at);
    }
  }
  return { rows, functionStarts };
}

function analyse(elf: ElfFile, bytes: Buffer, start: number, marks: Uint8Array, entryPoint: number): Int32Array {
  const address = elf.addressOf(start) ?? 0;
  const hasEntryPoint = entryPoint >= 0 && entryPoint < bytes.length;
  if (hasEntryPoint) marks[entryPoint] = Mark.declared;
  surveyCode(bytes, marks, elf.positionIndependent ? undefined : address);
  const analysis = new FrameAnalysis(bytes, marks, address);
  if (hasEntryPoint) analysis.followEntryPoint(entryPoint);
  analysis.followFunctions();
  analysis.guessTheRest();
  return analysis.shapes;
}

function shapeRows(shapes: Int32Array, start: number, rules: RuleSet): RowList {
  const rows = new RowList(0);
  const ruleIndexes = new Map<Shape, number>([[UNVISITED, UNCOVERED]]);
  let previous = UNVISITED;
  for (let position = 0; position < shapes.length; position++) {
    const shape = shapes[position];
    if (shape === previous) continue;
    previous = shape;
    const rule = ruleIndexes.get(shape) ?? ruleOfShape(shape, rules);
    ruleIndexes.set(shape, rule);
    rows.add(start + position, rule);
  }
  rows.add(start + shapes.length, UNCOVERED);
  return rows;
}

function builtinRows(functions: readonly DeclaredFunction[], gapEnd: number): RowList {
  const rows = new RowList(0);
  for (const { fileOffset, size, name } of functions) {
    if (!name.startsWith(V8_BUILTIN_PREFIX)) continue;
    rows.addRange(fileOffset, Math.min(fileOffset + size, gapEnd), FixedRule.framePointer);
  }
  return rows;
}

function isInGap(gaps: readonly Gap[], fileOffset: number): boolean {
  for (let low = 0, high = gaps.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (fileOffset < gaps[middle].start) high = middle;
    else if (fileOffset < gaps[middle].end) return true;
    else low = middle + 1;
  }
  return false;
}

/** Sections say best where the code is: older linkers put read-only data in the executable segment too. */
function codeAreas(elf: ElfFile, code: CodeSegments): Gap[] {
  const sections = elf.sections.filter((section) => section.executable);
  const areas =
    sections.length > 0 && sections.length <= MAX_CODE_SECTIONS
      ? sections
      : code.segments.map(({ address, fileSize }) => ({ name: '', address, size: fileSize }));
  return areas
    .map(({ name, address, size }) => {
      const start = code.fileOffsetOf(address, size);
      return { start, end: start + size, isLinkageTable: /^\.i?plt(\.|$)/.test(name) };
    })
    .filter((area) => area.start >= 0)
    .sort((first, second) => first.start - second.start);
}

function findGaps(elf: ElfFile, code: CodeSegments, covered: RowList): Gap[] {
  const gaps: Gap[] = [];
  let bytesLeft = MAX_ANALYSED_BYTES;
  let position = 0;
  let row = 0;
  for (const area of codeAreas(elf, code)) {
    for (position = Math.max(position, area.start); position < area.end && gaps.length < MAX_GAPS; ) {
      while (covered.end(row) <= position) row++;
      const start = position;
      position = Math.min(covered.end(row), area.end);
      if (covered.rule(row) !== UNCOVERED) continue;
      const length = Math.min(position - start, bytesLeft);
      // Nearly every function is followed by a few bytes of padding, which are not worth a read.
      const mayBeCloneHole = row + 1 < covered.count && covered.rule(row + 1) === FixedRule.root;
      if (length === 0 || (length < MAX_CLONE_HOLE_BYTES && !mayBeCloneHole && start !== area.start)) continue;
      gaps.push({ start, end: start + length, isLinkageTable: area.isLinkageTable });
      bytesLeft -= length;
    }
  }
  return gaps;
}
