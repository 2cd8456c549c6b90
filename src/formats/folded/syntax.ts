export const KERNEL_SUFFIX = '_[k]';

const COUNT = /^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Names may hold spaces, so the count is what follows the last one. */
export function splitFoldedLine(trimmed: string): { stack: string; count: number } | undefined {
  const gap = Math.max(trimmed.lastIndexOf(' '), trimmed.lastIndexOf('\t'));
  const countText = trimmed.slice(gap + 1);
  if (gap < 0 || countText.length > 40 || !COUNT.test(countText)) return undefined;
  const count = Number(countText);
  return count < 2 ** 64 ? { stack: trimmed.slice(0, gap).trimEnd(), count } : undefined;
}

/** A stack can begin with `#` too, but then it has callees and a count. */
export function isFoldedComment(trimmed: string): boolean {
  return trimmed.startsWith('#') && !(/^#[^\s;]*;/.test(trimmed) && splitFoldedLine(trimmed));
}

/** Prose and logs have the odd line that ends in a number; folded stacks have little else. */
export function looksLikeFolded(headLines: readonly string[]): boolean {
  const lines = headLines.map((line) => line.trim()).filter((line) => line && !isFoldedComment(line));
  const stacks = lines.map(splitFoldedLine).filter((line) => line !== undefined);
  const withCallees = stacks.filter(({ stack }) => /\S;\S/.test(stack));
  // One line can be longer than all that is looked at.
  const oneLongStack = lines.length === 1 && lines[0].length > 16_000 && /^[^{<[].*;.*;/.test(lines[0].slice(0, 4096));
  return stacks.length * 2 > lines.length || withCallees.length * 10 > lines.length || oneLongStack;
}
