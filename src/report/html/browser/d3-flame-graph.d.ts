// The package has no types. These are the parts that the page uses.
declare module 'd3-flame-graph' {
  export interface Box<Data> {
    readonly data: Data;
    readonly highlight?: boolean;
  }

  export interface FlameGraph<Data> {
    (selection: unknown): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    minFrameSize(pixels: number): this;
    transitionDuration(ms: number): this;
    sort(enabled: boolean): this;
    inverted(enabled: boolean): this;
    resetHeightOnZoom(enabled: boolean): this;
    setColorMapper(colorOf: (box: Box<Data>) => string): this;
    setLabelHandler(labelOf: (box: Box<Data>) => string): this;
    setDetailsHandler(show: (label: string | null) => void): this;
    setSearchMatch(matches: (box: Box<Data>) => boolean): this;
    setSearchHandler(onResult: (boxes: Box<Data>[], sum: number) => void): this;
    search(term: string): void;
    resetZoom(): void;
  }

  export default function flamegraph<Data>(): FlameGraph<Data>;
}
