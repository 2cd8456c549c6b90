/** Prints a titled Markdown table with aligned columns, which reads well in a terminal and pastes into the docs. */
export function printTable(title: string, header: readonly string[], rows: readonly (readonly string[])[]): void {
  const widths = header.map((name, column) => Math.max(3, name.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: readonly string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? '').padEnd(width)).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  console.log([`\n${title}\n`, ...[header, rule, ...rows].map(line)].join('\n'));
}
