import { unwindRawStack } from '../../binary/unwind/raw-unwinder';
import { type Rule, ruleAt, ruleOfKind } from '../../binary/unwind/rules';
import { type CodeMapping, RuleKind, type UnwindTable, type UnwoundStack } from '../../binary/unwind/table-format';
import {
  FILE_HOLDS_JIT_CODE,
  FILE_PENDING,
  PAGE_BYTES,
  RawPageRecord,
  RECORD_LISTED_MAPPING,
  RECORD_RAW_MAPPING,
  RECORD_RAW_PAGE,
  readRawMappingRecord,
  readRawRegistersRecord,
} from '../../loader/abi';
import { readU64 } from '../../loader/bytes';
import type { FileRegistry } from './file-registry';
import { type MappingList, MappingLists } from './mapping-lists';
import type { RuntimeProcesses } from './runtime-processes';
import { joinPages, type StackPage, StackPages } from './stack-pages';

/** Records whose stack was never announced, because a ring buffer was full, are dropped after this many drains. */
const MAX_ORPHAN_DRAINS = 3;

interface Copy {
  readonly pages: StackPage[];
  /** Where the kernel's walk stopped. It is newer than the list. */
  lastMapping?: CodeMapping;
  listed?: MappingList;
  registers?: number[];
  /** The file that the last attempt needed. */
  awaitedFileId?: number;
  processId?: number;
  onUnwound?: (stack: UnwoundStack) => void;
  drainsAlone: number;
}

/** Finishes the stacks that the kernel sent raw, each as soon as the tables that it runs through are in. */
export class RawStacks {
  private readonly copies = new Map<number, Copy>();
  private readonly lists = new MappingLists();
  private readonly pages = new StackPages();

  constructor(
    private readonly files: FileRegistry,
    private readonly runtimes: RuntimeProcesses,
    private readonly maxFrames: number,
  ) {}

  addRecord(bytes: Buffer, at: number): void {
    const type = bytes.readUInt32LE(at);
    if (type === RECORD_RAW_PAGE) {
      const start = at + RawPageRecord.bytes;
      const page = this.pages.hold(
        readU64(bytes, at + RawPageRecord.address),
        bytes.subarray(start, start + PAGE_BYTES),
      );
      if (page) this.copyOf(readU64(bytes, at + RawPageRecord.id)).pages.push(page);
    } else if (type === RECORD_RAW_MAPPING) {
      const mapping = readRawMappingRecord(bytes, at);
      this.copyOf(mapping.id).lastMapping = mapping;
    } else if (type === RECORD_LISTED_MAPPING) {
      const mapping = readRawMappingRecord(bytes, at);
      this.lists.get(mapping.id).add(mapping);
    } else {
      const { id, mappingsId, registers } = readRawRegistersRecord(bytes, at);
      const copy = this.copyOf(id);
      copy.registers = [...registers];
      copy.listed = this.lists.get(mappingsId);
      copy.awaitedFileId = copy.lastMapping?.fileId;
    }
  }

  expect(id: number, processId: number, onUnwound: (stack: UnwoundStack) => void): void {
    Object.assign(this.copyOf(id), { processId, onUnwound });
  }

  /** Call after each drain of the ring buffers. */
  unwindWhatCanBe(): void {
    this.lists.forgetOld();
    for (const [id, copy] of this.copies) {
      const isWhole = copy.registers && copy.onUnwound;
      if (isWhole ? !this.unwind(copy) : copy.drainsAlone++ < MAX_ORPHAN_DRAINS) continue;
      for (const page of copy.pages) this.pages.release(page);
      this.copies.delete(id);
    }
  }

  private copyOf(id: number): Copy {
    let copy = this.copies.get(id);
    if (!copy) {
      copy = { pages: [], drainsAlone: 0 };
      this.copies.set(id, copy);
    }
    return copy;
  }

  private unwind(copy: Copy): boolean {
    const { files } = this;
    const statusOf = (fileId: number): number | undefined => files.get(fileId)?.status;
    if (copy.awaitedFileId !== undefined && statusOf(copy.awaitedFileId) === FILE_PENDING) {
      files.want(copy.awaitedFileId);
      return false;
    }
    copy.awaitedFileId = undefined;
    const tableOf = (fileId: number): UnwindTable | undefined => {
      if (statusOf(fileId) === FILE_PENDING) copy.awaitedFileId = fileId;
      files.want(fileId);
      return files.get(fileId)?.table;
    };
    const mappings = (copy.listed?.with(copy.lastMapping) ?? []).map((mapping) =>
      statusOf(mapping.fileId) === FILE_HOLDS_JIT_CODE ? { ...mapping, fileId: 0 } : mapping,
    );
    const raw = { registers: copy.registers ?? [], mappings, ...joinPages(copy.pages) };
    const process = this.runtimes.get(copy.processId ?? 0);
    let awaitsRules = false;
    const jitRuleAt = (address: number): Rule => {
      const region = process?.tableAt(address);
      const rule = region ? ruleAt(region.table, address - region.start) : ruleOfKind(RuleKind.unknown);
      if (rule.kind !== RuleKind.unknown) return rule;
      awaitsRules = process?.seekRules(address) ?? false;
      // Without any of the runtime's rules, frame pointers would skip most of its frames unnoticed.
      return awaitsRules || !process?.hasTables ? rule : ruleOfKind(RuleKind.framePointer);
    };
    const stack = unwindRawStack(raw, tableOf, this.maxFrames, process?.hasCodeRules ? jitRuleAt : undefined);
    if (awaitsRules || copy.awaitedFileId !== undefined) return false;
    copy.onUnwound?.(stack);
    return true;
  }
}
