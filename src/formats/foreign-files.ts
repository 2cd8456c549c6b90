import { BadInputError } from './input/limits';

interface ForeignFormat {
  readonly what: string;
  /** Matched against the first bytes, read as Latin-1. */
  readonly sign: RegExp;
  readonly fix?: string;
}

export const ELF_MAGIC = '\x7fELF';

const USE_THE_RECORDING = 'wallprof writes this format but does not read it: name the profile that it was made from.';
const UNPACK = 'Unpack it first; gzip is the only packing that wallprof reads.';
const CONVERT = 'Convert it first: go tool pprof -proto -output=new.pb.gz FILE';

/** What people are likely to try by mistake. Several have lines that would pass for folded stacks. */
const FOREIGN_FORMATS: readonly ForeignFormat[] = [
  {
    what: 'a program, not a profile',
    sign: new RegExp(`^${ELF_MAGIC}`),
    fix: 'To profile it: sudo wallprof record -- PROGRAM. To read its gmon.out, name both files.',
  },
  { what: 'a speedscope file', sign: /^\s*\{.*speedscope\.app/s, fix: USE_THE_RECORDING },
  { what: 'a Chrome trace', sign: /^\s*\{.*"traceEvents"/s, fix: USE_THE_RECORDING },
  { what: 'JSON', sign: /^\s*(\[\s*)?\{\s*"/ },
  { what: 'a web page or a picture', sign: /^\s*<(\?xml|!doctype|svg|html)/i, fix: USE_THE_RECORDING },
  { what: 'a callgrind file', sign: /^# callgrind format|^events: .*^(fn|fl)=/ms, fix: USE_THE_RECORDING },
  { what: 'a Graphviz graph', sign: /^digraph .*\{/, fix: USE_THE_RECORDING },
  { what: 'an archive, or packed', sign: /^(PK\cC\cD|\xfd7zXZ|BZh\d1AY|\(\xb5\/\xfd|.{257}ustar[\0 ])/s, fix: UNPACK },
  { what: "in pprof's old binary format", sign: /^(\0{8}\cC\0{7}|\0{4}\cC\0{3})/, fix: CONVERT },
  {
    what: "in pprof's old text format",
    sign: /^(--- (contention|heap|mutex|thread)|heap profile:|\w+ profile: total)/,
    fix: CONVERT,
  },
];

export function foreignFileError(head: Buffer, generalFix: string): BadInputError | undefined {
  const start = head.toString('latin1', 0, 2048);
  const format = FOREIGN_FORMATS.find(({ sign }) => sign.test(start));
  return format && new BadInputError(`it is ${format.what}`, format.fix ?? generalFix);
}
