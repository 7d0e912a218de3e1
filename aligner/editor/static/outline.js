/** A status from a later version is shown as a doubt. */
function kindOf(word) {
  if (!isTimed(word)) return word.status === "note" ? "note" : "unspoken";
  return word.status === "aligned" ? "aligned" : "uncertain";
}

/**
 * A result as it is shown, made anew after each edit. `items` are its words, untranscribed speech and fillers in
 * reading order: item.record is `result[item.list][item.at]`. They are also sorted into paragraphs, lanes and doubts.
 */
class Outline {
  // The browser lays out only the paragraphs in view, so a transcript that is one long line is cut into several.
  static PARAGRAPH_WORDS = 120;

  constructor(result) {
    Object.assign(this, { result, items: [], words: [], paragraphs: [], doubts: [], speakerDoubts: [], reached: new Map() });
    const parts = (list, kind) => result[list].map((record, at) => ({ list, at, record, kind }));
    this.waiting = [...parts("untranscribed", "untranscribed"), ...parts("fillers", "filler")];
    this.waiting.sort((a, b) => a.record.start - b.record.start);
    result.lines.forEach((line, k) => this.addLine(line, result.lines[k + 1]?.char_start ?? Infinity));
    this.addParts(() => true, true);
    // Review steps by a doubt's first item, so a line's doubt takes the place of one that opens with it.
    const opening = new Set(this.speakerDoubts.map((doubt) => doubt.first));
    this.doubts = [...this.speakerDoubts, ...this.doubts.filter((doubt) => !opening.has(doubt.first))];
    this.doubts.sort((a, b) => a.first.index - b.first.index);

    this.timed = this.items.filter((item) => item.timed).sort((a, b) => a.start - b.start);
    this.lanes = Map.groupBy(this.timed, (item) => item.speaker);
    const speakers = [...this.lanes.keys()].filter(Boolean);
    const hasUnnamed = result.speakersOverlap && this.lanes.get(null)?.some((item) => item.list === "words");
    this.hasSpeakers = speakers.length > (hasUnnamed ? 0 : 1);
    if (!this.hasSpeakers) this.lanes = new Map([[null, this.timed]]);
    // Remarks under another line would hide its words, so they get a lane with no name.
    const isRemark = (item) => item.list === "words" && result.isRemark(item.at);
    if (!result.lines.some((line) => line._remark)) return;
    for (const [speaker, lane] of this.lanes) this.lanes.set(speaker, lane.filter((item) => !isRemark(item)));
    this.lanes.set("", this.timed.filter(isRemark));
  }

  /** Takes the words that start before the offset `limit`. */
  addLine(line, limit) {
    const { result } = this;
    const speaker = line.speaker ?? null;
    const words = result.words.slice(this.words.length, result.wordFrom(limit));
    const opening = this.words.length + words.findIndex(isTimed);
    if (opening >= this.words.length) {
      this.addParts((part) => part.kind === "untranscribed" && this.isSaidBefore(part.record, opening), true);
    }
    const isNamed = result.text(line.char_start, Math.min(line.char_end, line.char_start + 80)).includes(speaker)
      && words.slice(0, 2).some((word) => word.status === "note");
    // A doubt about the speaker is over once every word of the line has been accepted.
    const unsure = line.speaker_uncertain === true && words.some((word) => isTimed(word) && !word.edited);
    const isShown = unsure || !(isNamed || speaker === this.words.at(-1)?.speaker);
    let paragraph = Object.assign(this.addParagraph(isShown ? speaker : null, line.language), { unsure });
    const firstItem = this.items.length;
    let done = line.char_start;
    for (const record of words) {
      done = this.addPunctuation(done, record.char_start, speaker);
      paragraph.pieces.push(result.text(done, record.char_start));
      const atStop = ".!?。！？".includes(result.chars[done - 1]);
      if (paragraph.items.length >= Outline.PARAGRAPH_WORDS * (atStop ? 1 : 2)) {
        paragraph = this.addParagraph(null, line.language);
      }
      if (isTimed(record) && this.waiting[0]?.record.start <= record.start) {
        const isDue = ({ record: part }) => (part.speaker ?? speaker) === speaker && this.isSaidBefore(part, this.words.length);
        this.addParts(isDue, false);
      }
      this.words.push(this.addItem({ list: "words", at: this.words.length, record, kind: kindOf(record) }, speaker));
      done = record.char_end;
    }
    done = this.addPunctuation(done, line.char_end, speaker);
    paragraph.pieces.push(result.text(done, line.char_end));
    if (unsure) this.speakerDoubts.push({ first: this.items[firstItem], last: this.items.at(-1), isOfSpeaker: true });
  }

  /** Takes what stands on its own between two offsets, such as a French "?". Returns the offset after it. */
  addPunctuation(from, to, speaker) {
    const { result } = this;
    const start = Math.max(from, this.words.at(-1)?.record.char_end ?? 0); // a note can run on from the line before
    const between = result.text(start, to);
    if (between === " ") return from;
    for (const { 0: text, index } of between.matchAll(/\S+/gu)) {
      const at = start + lengthOf(between.slice(0, index));
      const record = { text, char_start: at, char_end: at + lengthOf(text) };
      this.paragraphs.at(-1).pieces.push(result.text(from, at));
      this.addItem({ list: "chars", at, record, kind: "punctuation" }, speaker);
      from = record.char_end;
    }
    return from;
  }

  /** Where passages have moved, a part waits for the word that is said next. */
  isSaidBefore(part, index) {
    const { result } = this;
    if (part.start > result.words[index].start) return false;
    if (!result.mayHaveMoves) return true;
    const before = result.words[result.neighbour(index, -1)];
    return !before || before.start < part.start;
  }

  /** Takes the untranscribed speech and fillers that pass `test`. Apart from lines, each has its own paragraph. */
  addParts(test, apart) {
    const due = this.waiting.filter(test);
    if (due.length) this.waiting = this.waiting.filter((part) => !test(part));
    for (const part of due) {
      if (apart) this.addParagraph(part.record.speaker);
      this.addItem(part, part.record.speaker ?? null);
      if (!apart) this.paragraphs.at(-1).pieces.push(" ");
    }
  }

  /** Its `pieces` are its items and the text between them. */
  addParagraph(speaker, language) {
    this.paragraphs.push({ speaker, language, items: [], pieces: [] });
    return this.paragraphs.at(-1);
  }

  addItem({ list, at, record, kind }, speaker) {
    const timed = isTimed(record);
    const track = list === "words" ? this.result.trackOfWord(at) : this.result.trackOf({ speaker });
    // A word with no time is placed where it is missing.
    const end = timed ? record.end : this.reached.get(track) ?? 0;
    this.reached.set(track, end);
    const text = kind === "filler" ? "…" : record.text || "…";
    const [index, paragraph] = [this.items.length, this.paragraphs.length - 1];
    const edited = record.edited === true;
    const item = { index, paragraph, list, at, record, kind, text, speaker, timed, edited, start: record.start ?? end, end };
    this.items.push(item);
    this.paragraphs[paragraph].items.push(item);
    this.paragraphs[paragraph].pieces.push(item);
    this.addDoubt(item);
    return item;
  }

  /** A run of one speaker's words with the same trouble is one doubt. */
  addDoubt(item) {
    const { kind } = item;
    if (["aligned", "note", "filler", "punctuation"].includes(kind) || (kind === "unspoken" && item.edited)) return;
    const doubt = this.doubts.at(-1);
    const alike = doubt?.last.kind === kind && kind !== "untranscribed" && (!item.timed || doubt.last.speaker === item.speaker);
    let before = item.index - 1;
    const isPassed = (other) => other?.kind === "punctuation" || (!item.timed && other?.kind === "note");
    while (isPassed(this.items[before])) before--;
    if (alike && doubt.last.index === before) doubt.last = item;
    else this.doubts.push({ first: item, last: item });
  }

  /** The items of a lane that overlap `from` to `to`. */
  static within(lane, from, to) {
    return lane.slice(bisect(lane, (item) => item.end > from), bisect(lane, (item) => item.start > to));
  }

  /** What is being said at `time`, by anyone. */
  at(time) {
    return [...this.lanes.values()].flatMap((lane) => Outline.within(lane, time, time));
  }

  /** What is said at `time`, or else next. */
  near(time) {
    return this.at(time)[0] ?? this.timed[bisect(this.timed, (item) => item.start > time)] ?? this.timed.at(-1);
  }

  /** `[start, end]` of some items. Those that have no time last nothing. */
  static spanOf(items) {
    const timed = items.filter((item) => item.timed);
    if (!timed.length) return [items[0].start, items[0].start];
    return timed.reduce(([start, end], item) => [Math.min(start, item.start), Math.max(end, item.end)], [Infinity, 0]);
  }

  /** A span with the speech around it: a second of it on each side, even across a pause. */
  withContext([start, end]) {
    const [context, longestPause] = [1, 3];
    const before = this.timed[bisect(this.timed, (item) => item.start >= start) - 1];
    const after = this.timed[bisect(this.timed, (item) => item.start >= end)];
    const from = (start - before?.end <= longestPause ? Math.min(before.end, start) : start) - context;
    const to = (after?.start - end <= longestPause ? after.start : end) + context;
    const whole = (time) => this.at(time).find((item) => item.list === "words");
    return [Math.max(whole(from)?.start ?? from, 0), Math.min(whole(to)?.end ?? to, this.result.duration)];
  }
}
