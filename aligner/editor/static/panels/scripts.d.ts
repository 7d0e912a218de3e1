// What the panels use of the scripts in static/ itself that show the page. See also ../edits/scripts.d.ts.

interface Item extends Span {
  index: number;
  paragraph: number;
  list: "words" | "chars" | "untranscribed" | "fillers";
  at: number;
  record: Word;
  kind: string;
  text: string;
  speaker: string | null;
  timed: boolean;
}
/** `caption` stands in the margin in place of the time, `aside` after the text, and `look` is a class. */
interface Paragraph {
  items: Item[];
  pieces: (Item | string)[];
  speaker?: string | null;
  language?: string;
  caption?: string;
  aside?: string[];
  look?: string;
}
interface Outline {
  items: Item[];
  words: Item[];
  paragraphs: Paragraph[];
  near(time: number): Item | undefined;
}
interface Chosen {
  first: Item;
  last: Item;
  phone?: number;
}
interface Player {
  time: number;
  playing: boolean;
  playingOn: boolean;
  skips: Span[];
  play(from: number, to?: number, rest?: number): void;
  pause(position?: number): void;
  speed: number;
}
interface Waveform {
  left: number;
  span: number;
  ownSpan: number;
  width: number;
  floor: number;
  spectrogram: object | null;
  showsPhones: boolean;
  pen: CanvasRenderingContext2D;
  x(time: number): number;
  box(colour: string, x: number, y: number, width: number, height: number, alpha?: number): void;
  drawLabel(text: string, from: number, to: number, y: number, size: number, colour: string): void;
  show(start: number, end?: number): void;
  timesOf(item: Item): Word;
}
declare const Waveform: { RULER: number };
interface Review {
  chosen?: Chosen;
  items: Item[];
  outline: Outline;
  player: Player;
  wave: Waveform;
  choose(first?: Item, last?: Item, options?: { stay?: boolean }): void;
  choosePhone(item: Item, phone: number): void;
  visit(first: Item, last: Item): void;
  nextOf(ranges: Chosen[], direction: number): Chosen | undefined;
  hear(withContext?: boolean): void;
  say(message: string): void;
  redraw(): void;
  stepWord(direction: number): void;
  toggleSpectrogram(): void;
}
interface Editor {
  result: Result;
  review: Review;
  steps: { current: import("../formats/records.js").Stored };
  field: {
    open(
      question: { command: string; list?: string },
      label: string,
      offered: string,
      then: (typed: string) => boolean,
    ): void;
  };
  words: Item[];
  span?: [number, number];
  able: Record<string, unknown>;
  linked: boolean;
  move(moved: Map<number, Word>, at: number): void;
  nudge(side: string, seconds: number): void;
  change(label: string, work: (edit: Edit) => WordRange | undefined, options?: { stay?: boolean }): boolean;
  give(naming: import("../edits/naming.js").Naming): boolean;
  accept(): void;
  rearrange(): void;
}
interface Server {
  links: Record<string, string>;
  fetch(link: string, options?: RequestInit, query?: string): Promise<Response>;
  wait<T>(editor: Editor, message: string, ask: () => Promise<T>): Promise<T | undefined>;
}
interface Search {
  field: HTMLInputElement;
  find(outline: Outline, query: string): Chosen[];
  open(): void;
  close(): void;
}
interface Saving {
  save(): Promise<boolean>;
}
/** It takes whether Shift is down. */
type Command = (withShift: boolean) => unknown;

declare function byId(id: string): HTMLElement;
declare function setText(id: string, text: string): void;
declare function counted(number: number, noun: string): string;
declare function warn(text: string): void;
declare function toJson(stored: object): string;
declare function saveFile(content: Blob, name: string): void;
declare function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag];
