import { basename } from 'node:path';
import type { Reader } from 'protobufjs/minimal';
import { ProfileBuilder } from '../../profile/builder';
import type { EntityBuilder } from '../../profile/entities';
import { BLOCKED_REASONS, NONE, type Profile, RUNNABLE_REASONS, RUNNING, STATE_NAMES } from '../../profile/model';
import { BadInputError, MAX_METRICS, MAX_STACK_DEPTH, tooDeep, tooManyMetrics } from '../input/limits';
import { LABEL, PROFILE, SAMPLE, VALUE_TYPE } from './fields';
import { type PprofMessage, readLocations } from './read-locations';
import { readEnd, readId, readNumber, readNumbers } from './wire';

/** For each tag, where the values of the top-level fields start. */
export type FieldIndex = Map<number, number[]>;

const UNIT_NS = new Map([
  ['nanoseconds', 1],
  ['microseconds', 1e3],
  ['milliseconds', 1e6],
  ['seconds', 1e9],
]);

/** Our own labels, and what other producers call the same things. */
const LABEL_MEANINGS = new Map(
  Object.entries({
    thread: ['thread', 'thread_name', 'thread name', 'thread.name', 'comm'],
    tid: ['tid', 'thread_id', 'thread id', 'thread.id'],
    process: ['process', 'process_name', 'process.executable.name'],
    pid: ['pid', 'process_id', 'process.pid'],
    container: ['container', 'container.name'],
    image: ['image', 'container.image.name'],
    pod: ['pod', 'k8s.pod.name'],
    namespace: ['namespace', 'k8s.namespace.name'],
    state: ['state'],
    wait: ['wait'],
    resource: ['resource'],
  }).flatMap(([meaning, keys]) => keys.map((key) => [key, meaning])),
);

interface Attribution {
  readonly thread: number;
  readonly state: number;
  readonly wait: number;
}

function attribute(labels: Record<string, string | undefined>, entities: EntityBuilder, state: number): Attribution {
  const { thread, process, container: name, image, pod, namespace } = labels;
  const idOf = (label = ''): number => (/^\d{1,15}$/.test(label) ? Number(label) : 0);
  const reason = [...BLOCKED_REASONS, ...RUNNABLE_REASONS].find((known) => known === labels.wait);
  const labelledState = (STATE_NAMES as readonly unknown[]).indexOf(labels.state);
  return {
    thread: entities.thread({
      name: thread ?? '',
      processName: process ?? thread ?? '',
      pid: idOf(labels.pid),
      tid: idOf(labels.tid),
      container: name
        ? entities.container({
            id: [namespace, pod, name].filter(Boolean).join('/'),
            name,
            runtime: '',
            image,
            pod,
            namespace,
          })
        : NONE,
    }),
    state: labelledState === NONE ? state : labelledState,
    wait: reason ? entities.wait(reason, labels.resource) : NONE,
  };
}

function messageOf(reader: Reader, fields: FieldIndex): PprofMessage {
  const map = <Item>(tag: number, read: () => Item): Item[] =>
    (fields.get(tag) ?? []).map((position) => {
      reader.pos = position;
      return read();
    });
  const strings = map(PROFILE.string, () => reader.string());
  if (strings[0] !== '') throw new BadInputError('its pprof data is cut short or damaged: it has no table of strings');
  const text = (index: number | bigint = 0): string => {
    if (index < strings.length) return strings[Number(index)];
    throw new BadInputError(`its pprof data is cut short or damaged: string ${index} is missing`);
  };
  return { reader, map, text };
}

/** Adds a metric for each sample type, and returns the factors that bring time to nanoseconds. */
function readSampleTypes({ reader, map, text }: PprofMessage, builder: ProfileBuilder): Map<string, number> {
  const scales = new Map<string, number>();
  const types = map(PROFILE.sampleType, () => readNumbers(reader));
  if (types.length === 0) throw new BadInputError('its pprof data has no sample types');
  if (types.length > MAX_METRICS) throw tooManyMetrics();
  for (const type of types) {
    const unit = text(type[VALUE_TYPE.unit]) || 'count';
    let name = text(type[VALUE_TYPE.type]) || 'samples';
    while (scales.has(name)) name = `${name}_${unit}`;
    builder.metric(name, UNIT_NS.has(unit) ? 'nanoseconds' : unit);
    scales.set(name, UNIT_NS.get(unit) ?? 1);
  }
  return scales;
}

function readSamples(message: PprofMessage, builder: ProfileBuilder, scales: number[], state: number): void {
  const { reader, map, text } = message;
  const { entities } = builder;
  const locations = readLocations(message, entities);
  const attributions = new Map<string, Attribution>();
  const owner = { thread: 0, stack: 0, window: 0 };
  let number = 0;
  map(PROFILE.sample, () => {
    number++;
    const ids: (number | bigint)[] = [];
    const values: number[] = [];
    const labels: Record<string, string> = {};
    let labelKey = '';
    for (const end = readEnd(reader); reader.pos < end; ) {
      const tag = reader.uint32();
      if (tag === SAMPLE.locationIds || tag === SAMPLE.locationId) {
        const listEnd = tag === SAMPLE.locationIds ? readEnd(reader) : reader.pos + 1;
        while (reader.pos < listEnd) if (ids.push(readId(reader)) > MAX_STACK_DEPTH) throw tooDeep(`sample ${number}`);
      } else if (tag === SAMPLE.values || tag === SAMPLE.value) {
        const listEnd = tag === SAMPLE.values ? readEnd(reader) : reader.pos + 1;
        while (reader.pos < listEnd) if (values.push(readNumber(reader)) > MAX_METRICS) throw tooManyMetrics();
      } else if (tag === SAMPLE.label) {
        const label = readNumbers(reader);
        const meaning = LABEL_MEANINGS.get(text(label[LABEL.key]));
        if (!meaning) continue;
        labels[meaning] = text(label[LABEL.text]) || String(label[LABEL.number] ?? '');
        labelKey += `${meaning} ${label[LABEL.text]} ${label[LABEL.number]} `;
      } else {
        reader.skipType(tag & 7);
      }
    }
    if (values.length !== scales.length) {
      throw new BadInputError(`sample ${number} has ${values.length} values for ${scales.length} sample types`);
    }
    let stack = NONE;
    let depth = 0;
    for (let at = ids.length - 1; at >= 0; at--) {
      const frames = locations.get(ids[at]);
      if (!frames) throw new BadInputError(`sample ${number} names location ${ids[at]}, which is missing`);
      depth += frames.length;
      if (depth > MAX_STACK_DEPTH) throw tooDeep(`sample ${number}`);
      for (let inner = 0; inner < frames.length; inner++) stack = entities.stack(stack, frames[inner]);
    }
    const attribution = attributions.get(labelKey) ?? attribute(labels, entities, state);
    attributions.set(labelKey, attribution);
    owner.thread = attribution.thread;
    owner.stack = stack;
    const row = builder.sample(owner, attribution.state, attribution.wait);
    for (let metric = 0; metric < scales.length; metric++)
      builder.addValue(row, metric, values[metric] * scales[metric]);
  });
}

/** Imports pprof from any producer. */
export function readStandardFields(reader: Reader, fields: FieldIndex, name: string): Profile {
  const message = messageOf(reader, fields);
  const scalar = (tag: number): number => Math.max(0, message.map(tag, () => readNumber(reader)).at(-1) ?? 0);
  const builder = new ProfileBuilder();
  const scales = readSampleTypes(message, builder);
  const onCpu = scales.has('cpu') && [...scales.keys()].every((metric) => metric === 'cpu' || metric === 'samples');
  readSamples(message, builder, [...scales.values()], onCpu ? RUNNING : NONE);
  const shown = message.text(scalar(PROFILE.defaultSampleType));
  return builder.build(
    {
      title: basename(name),
      origin: 'pprof',
      startEpochMs: scalar(PROFILE.timeNanos) / 1e6,
      durationNs: scalar(PROFILE.durationNanos),
      hasOffCpu: ['cpu', 'off_cpu', 'wall'].every((metric) => scales.has(metric)),
    },
    scales.has(shown) ? shown : undefined,
  );
}
