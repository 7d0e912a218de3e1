// What the modules use of the scripts in static/ itself, which share the page's top scope.

interface Span {
  start: number;
  end: number;
}
interface Offsets {
  char_start: number;
  char_end: number;
}
interface Phone extends Span {
  text: string;
  stress?: string;
  tone?: string;
  opens_syllable?: boolean;
}
interface Word extends Offsets {
  text: string;
  start: number | null;
  end: number | null;
  status: string;
  phones?: Phone[];
  guessed?: boolean;
  heard?: unknown;
  break?: "cue" | "row" | "none";
  struck?: boolean;
}
/** `[offset, length, typed]`: a tag, which has no length, or an escape. */
type Markup = [number, number, string];
interface Source extends Partial<Span> {
  id?: string;
  before?: string;
  markup?: Markup[];
}
interface Line extends Offsets {
  text: string | null;
  speaker?: string | null;
  speaker_uncertain?: boolean;
  language?: string;
  source?: Source;
  _remark?: number;
}
interface About {
  reviewed: unknown;
  made_with: Record<string, unknown>;
  speakersOverlap: boolean;
  mayHaveMoves: boolean;
}
interface Result {
  stored: { source?: { format?: string } };
  duration: number;
  chars: string[];
  words: Word[];
  lines: Line[];
  fillers: (Span & { speaker?: string })[];
  about: [About];
  text(from?: number, to?: number): string;
  lineOf(index: number): number;
  lineAt(offset: number): number;
  wordFrom(offset: number): number;
  wordsOf(line: Line): Word[];
  countOverlaps(): number;
  toStored(): import("../formats/records.js").Stored;
}
/** One step of editing. See Steps.record. */
interface Edit {
  result: Result;
  splice(list: string, at: number, n: number, added: object[], shift?: number): void;
}
/** The indices of a first and a last word. */
type WordRange = [number, number];

declare class Refusal extends Error {}
declare const SHORTEST_PHONE_S: number;
declare const UNSPACED: RegExp;
declare function isTimed(word: Word): word is Word & Span;
declare function roundMs(seconds: number): number;
declare function clamp(value: number, low: number, high: number): number;
declare function lengthOf(text: string): number;
declare function soundOf(text: string): string;
declare function isolated(text: string): string;
declare function directionOf(text: string): string;
declare function clock(seconds: number, decimals?: number): string;
declare function phonesOf(word: Word): Phone[];
declare function pinned(word: Word): Word;
declare function setAbout(edit: Edit, changed: Partial<About>): void;
declare function setWords(edit: Edit, words: Iterable<[number, Word]>): void;
declare function withEdgeMoved(
  result: Result,
  at: number,
  side: string,
  to: number,
  linked: boolean,
): Map<number, Word>;
declare function withPhoneMoved(result: Result, at: number, phone: number, to: number): Map<number, Word>;
declare function replaceText(edit: Edit, line: number, from: number, to: number, text: string, words: Word[]): void;
declare function correctText(edit: Edit, from: number, to: number, typed: string): WordRange | undefined;
declare function addWords(edit: Edit, at: number, side: number, typed: string): WordRange;
declare function addWordsAt(edit: Edit, part: Span & { speaker?: string }, typed: string, asLine?: boolean): WordRange;
