export interface Range {
  readonly start: number;
  readonly end: number;
}

/** The one of the sorted, disjoint `ranges` that holds `position`. */
export function rangeAt<T extends Range>(ranges: readonly T[], position: number): T | undefined {
  for (let low = 0, high = ranges.length; low < high; ) {
    const middle = (low + high) >> 1;
    const range = ranges[middle];
    if (position < range.start) high = middle;
    else if (position < range.end) return range;
    else low = middle + 1;
  }
  return undefined;
}
