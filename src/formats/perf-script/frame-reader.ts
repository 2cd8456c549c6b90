import { basename } from 'node:path';
import type { EntityBuilder } from '../../profile/entities';
import { BLOCKED_REASONS, NONE, RUNNABLE_REASONS, STATE_NAMES } from '../../profile/model';
import { kindOfModule, namedFunction } from '../imported-names';
import { detached } from '../input/lines';
import { FILLER_FRAME, type FrameText, OWN_MODULE, openingParenthesis, parseFrame } from './syntax';

/** What one line of a call chain adds to its sample. */
export interface FrameLine {
  /** Leaf first. */
  readonly frames: readonly number[];
  readonly hasModule: boolean;
  /** Only in the lines that wallprof adds. */
  readonly waiting?: { readonly state: number; readonly wait: number };
  readonly filler?: boolean;
}

/** JIT code has ever new addresses, so the lines that are remembered are forgotten now and then. */
const MAX_REMEMBERED_LINES = 200_000;
const NO_MODULES = new Set(['[unknown]', 'inlined', 'doesn_matter.so', OWN_MODULE]);

/** Names are shortened as stackcollapse-perf.pl does it, but for those that it drops or cuts in the middle. */
function shortName(symbol: string, isJit: boolean): string {
  if (isJit) {
    const parameters = symbol.indexOf('(', 1);
    const name = (parameters < 0 ? symbol : symbol.slice(0, parameters)).replace(/["']/g, '').trimEnd();
    return /^L[\w$]+\//.test(name) ? name.slice(1).replaceAll(';', ':') : name;
  }
  const bare = symbol.replace(/\)(?: const| volatile| &&?| \[clone [^\]]*\])+$/, ')');
  const parameters = bare.endsWith(')') ? openingParenthesis(bare, bare.length - 1) : -1;
  return parameters > 0 && !bare.endsWith('operator', parameters) ? bare.slice(0, parameters).trimEnd() : symbol;
}

/** Turns lines into frames. Nearly every line of a large file has been seen before, and costs one look-up. */
export class FrameReader {
  private readonly byLine = new Map<string, FrameLine>();
  private readonly bySymbol = new Map<string, FrameLine>();

  constructor(private readonly entities: EntityBuilder) {}

  known(line: string): FrameLine | undefined {
    return this.byLine.get(line);
  }

  read(slice: string): FrameLine | undefined {
    const line = detached(slice);
    const text = parseFrame(line);
    if (!text) return undefined;
    const key = `${text.symbol}\n${text.module}`;
    const frameLine = this.bySymbol.get(key) ?? this.ownLine(text) ?? this.foreignLine(text);
    this.bySymbol.set(key, frameLine);
    if (this.byLine.size >= MAX_REMEMBERED_LINES) this.byLine.clear();
    this.byLine.set(line, frameLine);
    return frameLine;
  }

  private ownLine({ symbol, module }: FrameText): FrameLine | undefined {
    if (module !== OWN_MODULE) return undefined;
    if (symbol === FILLER_FRAME) return { frames: [], hasModule: true, filler: true };
    const [stateName, reasonName] = symbol.slice(1, -1).split(': ');
    const state = (STATE_NAMES as readonly string[]).indexOf(stateName);
    if (state === NONE) return undefined;
    const reason = [...BLOCKED_REASONS, ...RUNNABLE_REASONS].find((known) => known === reasonName);
    return { frames: [], hasModule: true, waiting: { state, wait: reason ? this.entities.wait(reason) : NONE } };
  }

  private foreignLine({ symbol, module: moduleText }: FrameText): FrameLine {
    const { entities } = this;
    const path = moduleText === undefined || NO_MODULES.has(moduleText) ? '' : moduleText;
    const details = { module: path ? entities.module(path) : NONE, kind: kindOfModule(path) };
    const hasModule = moduleText !== undefined;
    if (symbol === '' || symbol === '[unknown]' || (symbol === 'unknown' && !path)) {
      const name = `[${basename(path).replace(/^\[(.*)\]$/, '$1') || 'unknown'}]`;
      return { frames: [entities.frame(entities.func(name, { ...details, unnamed: true }))], hasModule };
    }
    // perf-map-agent joins the methods that the JVM has inlined with arrows.
    const symbols = details.kind === 'jit' ? symbol.split(/(?<=\S)->(?=\S)/) : [symbol];
    const frames = symbols.map((fullName, depth) => {
      const name = shortName(fullName, details.kind === 'jit') || fullName;
      const func = namedFunction(entities, name, { ...details, fullName: name === fullName ? '' : fullName });
      return entities.frame(func, 0, 0, depth > 0 || moduleText === 'inlined');
    });
    return { frames: frames.reverse(), hasModule };
  }
}
