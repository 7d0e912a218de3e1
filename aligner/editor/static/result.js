import { bisect } from "./formats/lists.js";
import { remarksAmong, timedAmong, tracksWithMoves } from "./formats/order.js";
import { isTimed } from "./formats/records.js";

/** An edit that cannot be made. Its message is for the user. */
class Refusal extends Error {}

const byTime = (a, b) => a.start - b.start || a.end - b.end;
const overlap = (words) => words.some((word, k) => word.start < words[k - 1]?.end);
const roundMs = (seconds) => Math.round(seconds * 1000) / 1000;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Like JSON.parse, but a whole number too large for a double keeps its digits. */
function parseExactly(text) {
  if (!JSON.rawJSON || !/[[:,]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (isRounded(value) ? JSON.rawJSON(context.source) : value));
}

/**
 * The result that is being edited. Its records are those of the JSON, so keys that the page does not know are kept.
 * The text is an array of code points, which is what the offsets count. A word's `_loose` and a line's `_remark` are
 * the page's own, and are not saved.
 */
class Result {
  /** `limits` are the aligner's own thresholds for a verdict. */
  constructor(stored, limits) {
    this.limits = limits;
    this.open(stored);
  }

  open(stored) {
    this.stored = stored;
    this.duration = Math.floor(stored.duration * 1000 + 1e-6) / 1000;
    this.reset();
  }

  reset() {
    const { stored } = this;
    this.chars = [...stored.text];
    this.words = stored.words.map((word) => ({ ...word }));
    this.lines = stored.lines.map((line) => ({ ...line }));
    this.untranscribed = [...stored.untranscribed];
    const areFillers = Array.isArray(stored.fillers) && stored.fillers.every((each) => each?.start <= each?.end);
    this.fillers = areFillers ? [...stored.fillers] : [];
    this.hadFillers = this.fillers.length > 0;
    this.scraps = [];
    this.spoken = undefined;
    // What holds for the whole result is a list of one record, so that it is edited and undone like the rest.
    const speakersOverlap = stored.format_version === 2 || Boolean(stored.made_with.speakers);
    this.about = [{ reviewed: stored.reviewed, made_with: stored.made_with, speakersOverlap, mayHaveMoves: false }];
    if (stored.format_version > 1) this.findVoices();
  }

  /** Whether each speaker has a track. Until two overlap, all words are each other's neighbours. */
  get speakersOverlap() {
    return this.about[0].speakersOverlap;
  }

  get mayHaveMoves() {
    return this.about[0].mayHaveMoves;
  }

  /** Whether some passage is said elsewhere than where the text has it. A remark under another voice is no move. */
  get hasMoves() {
    return tracksWithMoves({ words: this.words, lines: this.lines, made_with: this.about[0].made_with }).length > 0;
  }

  /** Gives each remark that no speaker tells from the line over it a track of its own. */
  findVoices() {
    this.about[0].speakersOverlap ||= overlap(this.words.filter(isTimed).sort(byTime));
    const tracks = () => [...Map.groupBy(timedAmong(this.words), ([, , index]) => this.trackOfWord(index)).values()];
    for (const track of tracks()) {
      for (const at of remarksAmong(track, ([, , index]) => this.lineOf(index))) this.lines[at]._remark = at + 1;
    }
    const isOutOfOrder = (track) => overlap(track.map(([start, end]) => ({ start, end })));
    // A remark in a pause of another line overlaps no word, but is out of order as a moved passage is.
    this.about[0].mayHaveMoves = this.stored.format_version > 2 || tracks().some(isOutOfOrder);
  }

  /**
   * The only way in which it changes: in one of the lists, `n` entries from `at` give way to `added`, and the offsets
   * of the records after them move by `shift`. Returns the change that undoes this one.
   */
  apply({ list, at, n, added, shift = 0 }) {
    const old = this[list];
    this.spoken = undefined;
    const rest = old.slice(at + n);
    for (const record of shift ? rest : []) {
      record.char_start += shift;
      record.char_end += shift;
    }
    this[list] = old.slice(0, at).concat(list === "chars" ? added : added.map((record) => ({ ...record })), rest);
    return { list, at, n: added.length, added: old.slice(at, at + n), shift: -shift };
  }

  text(from, to) {
    return this.chars.slice(from, to).join("");
  }

  /** The index of the line that holds the word at `index`. */
  lineOf(index) {
    return this.lineAt(this.words[index].char_start);
  }

  lineAt(offset) {
    return Math.max(0, bisect(this.lines, (line) => line.char_start > offset) - 1);
  }

  /** The index of the first word that starts at `offset` or later. */
  wordFrom(offset) {
    return bisect(this.words, (word) => word.char_start >= offset);
  }

  wordsOf(line) {
    return this.words.slice(this.wordFrom(line.char_start), this.wordFrom(line.char_end));
  }

  /** Words on one track cannot overlap. `record` is a line, a filler or untranscribed speech. */
  trackOf(record) {
    return record?._remark ?? (this.speakersOverlap ? record?.speaker ?? null : null);
  }

  trackOfWord(index) {
    return this.trackOf(this.lines[this.lineOf(index)]);
  }

  speakerOf(index) {
    return this.lines[this.lineOf(index)]?.speaker ?? null;
  }

  isRemark(index) {
    return Boolean(this.lines[this.lineOf(index)]?._remark);
  }

  /** The words' indices in the order spoken, which is the text's unless a passage has moved. */
  get order() {
    if (this.spoken) return this.spoken.order;
    const order = [...this.words.keys()];
    if (this.mayHaveMoves) {
      const times = this.sortingTimes();
      order.sort((a, b) => times[a] - times[b]);
    }
    const places = new Array(order.length);
    order.forEach((index, place) => (places[index] = place));
    this.spoken = { order, places };
    return order;
  }

  /** Each word's start. One that has none goes with the word before it or, if it opens its line, with the next. */
  sortingTimes() {
    const reached = new Map();
    return this.words.map((word, index) => {
      const track = this.trackOfWord(index);
      const line = this.lines[this.lineOf(index)];
      const opens = !isTimed(word) && line && this.wordFrom(line.char_start) === index;
      const start = (opens ? this.wordsOf(line).find(isTimed) : word)?.start;
      if (start != null) reached.set(track, start);
      return reached.get(track) ?? 0;
    });
  }

  /** The index of the nearest timed word on `track` that is said before (-1) or after (1) that at `index`, or -1. */
  neighbour(index, direction, track = this.trackOfWord(index)) {
    const { order } = this;
    for (let k = (this.spoken.places[index] ?? index) + direction; this.words[order[k]]; k += direction) {
      if (isTimed(this.words[order[k]]) && this.trackOfWord(order[k]) === track) return order[k];
    }
    return -1;
  }

  /** The timed words on `track` between which a word is said that is added before (-1) or after (1) that at `index`. */
  around(index, side, track) {
    const isOwn = isTimed(this.words[index]) && this.trackOfWord(index) === track;
    const near = isOwn ? index : this.neighbour(index, -side, track);
    const far = this.neighbour(index, side, track);
    return side > 0 ? [near, far] : [far, near];
  }

  /** Those of one track's rising `indices` that no move parts from the word at `index`. */
  passageOf(indices, index) {
    if (!this.mayHaveMoves) return indices;
    const passages = [[]];
    let last;
    for (const k of indices) {
      const isSaid = isTimed(this.words[k]);
      if (isSaid && last !== undefined && this.neighbour(last, 1) !== k) passages.push([]);
      if (isSaid) last = k;
      passages.at(-1).push(k);
    }
    return passages.find((own) => own.includes(index));
  }

  /** How many words start before the previous one on their track has ended. */
  countOverlaps() {
    const reached = new Map();
    let n = 0;
    this.order.forEach((index) => {
      const word = this.words[index];
      if (!isTimed(word)) return;
      const track = this.trackOfWord(index);
      n += word.start < reached.get(track);
      reached.set(track, word.end);
    });
    return n;
  }

  /** What is saved. An edit sets its line's `text` to null, and the line's text and times are filled in here. */
  toStored() {
    const lines = this.lines.map(({ _remark, ...line }) => {
      if (line.text !== null) return line;
      const timed = this.wordsOf(line).filter(isTimed).sort((a, b) => a.start - b.start);
      const times = { start: timed[0]?.start ?? null, end: timed.at(-1)?.end ?? null };
      return { ...line, text: this.text(line.char_start, line.char_end), ...times };
    });
    const { untranscribed, fillers } = this;
    const words = this.words.map(({ _loose, ...word }) => word);
    const { reviewed, made_with } = this.about[0];
    const saved = { ...this.stored, reviewed, made_with, verdict: verdictOf(this), text: this.text(), words, lines, untranscribed };
    saved.format_version = this.hasMoves ? 3 : overlap(words.filter(isTimed)) ? 2 : 1;
    if (this.hadFillers || fillers.length) saved.fillers = fillers.length ? fillers : undefined;
    return saved;
  }
}

function setAbout(edit, changed) {
  edit.splice("about", 0, 1, [{ ...edit.result.about[0], ...changed }]);
}

/** One record a line, as the aligner writes it. */
function toJson(stored) {
  const spell = (value) => Array.isArray(value) && value.length
    ? `[\n  ${value.map((record) => JSON.stringify(record)).join(",\n  ")}\n ]`
    : JSON.stringify(value);
  const entries = Object.entries(stored).filter(([, value]) => value !== undefined);
  return `{\n${entries.map(([key, value]) => ` ${JSON.stringify(key)}: ${spell(value)}`).join(",\n")}\n}\n`;
}
