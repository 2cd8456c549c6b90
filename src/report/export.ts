import { basename } from 'node:path';
import { DATA_EXPORTERS, type ExportContext, type Exporter } from '../formats/exporters';
import type { OutputFile } from '../formats/output-file';
import type { Profile } from '../profile/model';

export const EXPORTERS: readonly Exporter[] = [
  {
    name: 'svg',
    description: 'a flame graph with zoom and search',
    extensions: ['.svg'],
    load: async () => (await import('./svg/flame-svg')).writeSvg,
  },
  {
    name: 'html',
    description: 'findings, flame graph, functions and locks',
    extensions: ['.html', '.htm'],
    load: async () => (await import('./html/html-page')).writeHtml,
  },
  ...DATA_EXPORTERS,
];

/** The format with the longest extension that a name ends in. */
export function exporterForPath(path: string): Exporter | undefined {
  const name = basename(path)
    .toLowerCase()
    .replace(/^callgrind\.out.*/, 'callgrind');
  // With a dot in front, `trace.json` is a trace.
  const matchLength = ({ extensions }: Exporter): number =>
    Math.max(0, ...extensions.map((extension) => (`.${name}`.endsWith(extension) ? extension.length : 0)));
  return EXPORTERS.filter(matchLength).sort((a, b) => matchLength(b) - matchLength(a))[0];
}

/** pprof's differences have negative values, which no other format can hold. */
function withoutNegatives(profile: Profile, { onNotice }: ExportContext): Profile {
  const { values } = profile.samples;
  if (!values.some((column) => column.some((value) => value < 0))) return profile;
  onNotice({ message: 'left out negative values, which only the pprof format can hold' });
  const clamped = values.map((column) => column.map((value) => Math.max(0, value)));
  return { ...profile, samples: { ...profile.samples, values: clamped } };
}

/** Writes a profile, which the caller has filtered, to an output that the caller closes. */
export async function exportProfile(
  profile: Profile,
  exporter: Exporter,
  output: OutputFile,
  context: ExportContext,
): Promise<void> {
  const write = await exporter.load();
  await output.write(await write(exporter.name === 'pprof' ? profile : withoutNegatives(profile, context), context));
}
