import type { GoTables } from '../elf/go-tables';
import type { DemangledName } from './demangle';
import type { SourceFunction } from './symbolizer';

/** Type arguments are dropped, as Go's own tracebacks do: `slices.Sort[...]`. */
export function goName(symbol: string): DemangledName {
  const [open, close] = [symbol.indexOf('['), symbol.lastIndexOf(']')];
  const name = open >= 0 && close > open ? `${symbol.slice(0, open)}[...]${symbol.slice(close + 1)}` : symbol;
  return { name, fullName: name === symbol ? '' : symbol };
}

export function goFunctionAt(tables: GoTables, address: number): SourceFunction | undefined {
  const index = tables.functionAt(address);
  if (index < 0) return undefined;
  const own = tables.positionAt(index, tables.functionAddress(index));
  const here = tables.positionAt(index, address);
  // A line in another file is of inlined code, and says nothing about this function.
  const line = here?.sourceFile === own?.sourceFile ? (here?.line ?? 0) : 0;
  return { ...goName(tables.functionName(index)), sourceFile: own?.sourceFile ?? '', line };
}
