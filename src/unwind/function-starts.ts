import type { ElfFile } from '../elf/elf-file';
import { CodeSegments } from './code-segments';
import { FrameEntries } from './dwarf/frame-entries';
import { readFrameSections } from './dwarf/frame-sections';

/** Where the functions of a stripped file begin, so that all samples in one of them get one name. */
export class FunctionStarts {
  private readonly sections: readonly FrameEntries[];

  constructor(elf: ElfFile, debugFile?: ElfFile) {
    const code = new CodeSegments(elf);
    this.sections = readFrameSections(elf, debugFile).map((section) => new FrameEntries(section, code));
  }

  /** The file offset at which the function that covers `fileOffset` starts, if that is known. */
  startOf(fileOffset: number): number | undefined {
    for (const entries of this.sections) {
      const entry = entries.find(fileOffset);
      if (entry >= 0) return entries.start(entry);
    }
    return undefined;
  }
}
