import type { Notice, Profile } from '../profile/model';

export interface ExportContext {
  /** An index into the profile's metrics. */
  readonly metric: number;
  readonly onNotice: (notice: Notice) => void;
}

export type Write = (
  profile: Profile,
  context: ExportContext,
) => Iterable<string | Uint8Array> | Promise<Iterable<string | Uint8Array>>;

export interface Exporter {
  readonly name: string;
  readonly description: string;
  /** The endings of a file name that choose this format. */
  readonly extensions: readonly string[];
  readonly binary?: boolean;
  /** Help needs only the table, so each writer is loaded when it is used. */
  load(): Promise<Write>;
}

export const DATA_EXPORTERS: readonly Exporter[] = [
  {
    name: 'folded',
    description: 'one line a stack, for flamegraph.pl and inferno',
    extensions: ['.folded', '.collapsed', '.txt'],
    load: async () => (await import('./folded/write')).writeFolded,
  },
  {
    name: 'pprof',
    description: 'the recording format, for go tool pprof and Pyroscope',
    extensions: ['.pb.gz', '.pprof', '.prof', '.pb'],
    binary: true,
    load: async () => {
      const { encodeRecording } = await import('./pprof/write');
      return async (profile, { metric }) => [
        await encodeRecording({ ...profile, defaultMetric: profile.metrics[metric].name }),
      ];
    },
  },
];
