// Who says what. No edit here changes a word's times.

import { divideLine, rejoinLine } from "./lines.js";

/**
 * The speakers' names, in order of first appearance.
 * @param {Result} result
 */
export function speakersOf(result) {
  return [...new Set(result.lines.flatMap((line) => line.speaker || []))];
}

/**
 * The speaker whom `typed` means: one who is there, whatever the case, or else a new one.
 * @param {Result} result
 * @param {string} typed
 */
export function speakerNamed(result, typed) {
  const name = typed.replace(/\s*[:：]$/u, "");
  const known = speakersOf(result);
  return known.includes(name) ? name : (known.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name);
}

/**
 * Where a label has the name, or -1. A note that only mentions it, such as "[Ana laughs]", is no label.
 * @param {Word} word
 * @param {string} name
 */
function placeInLabel({ status, text }, name) {
  const at = status === "note" ? text.indexOf(name) : -1;
  const isAlone = !/[\p{L}\p{N}]/u.test(text.slice(0, at)) && !/^(\s*\p{L}|\p{N})/u.test(text.slice(at + name.length));
  return isAlone ? at : -1;
}

/**
 * Puts `name` for `old` in the labels among some words.
 * @param {Edit} edit
 * @param {number} first
 * @param {number} after
 * @param {string} old
 * @param {string} name
 */
function relabel(edit, first, after, old, name) {
  const { result } = edit;
  for (let index = first; index < after; index++) {
    const word = result.words[index];
    const at = placeInLabel(word, old);
    if (at < 0 || word.char_end > result.lines[result.lineOf(index)].char_end) continue;
    const text = word.text.slice(0, at) + name + word.text.slice(at + old.length);
    const label = { ...word, text, char_end: word.char_start + lengthOf(text) };
    replaceText(edit, result.lineOf(index), word.char_start, word.char_end, text, [label]);
  }
}

/**
 * Refuses if two of a speaker's words are now said at once. Words that are only out of order are a moved passage.
 * @param {Edit} edit
 * @param {string} name
 * @param {number} overlaps how many there were before
 */
function checkOneVoice(edit, name, overlaps) {
  const { result } = edit;
  if (result.countOverlaps() <= overlaps) return;
  setAbout(edit, { mayHaveMoves: true });
  if (result.countOverlaps() <= overlaps) return;
  const lines = result.lines.filter((line) => line.speaker === name && !line._remark);
  const said = lines.flatMap((line) => result.wordsOf(line).filter(isTimed)).sort((a, b) => a.start - b.start);
  const clash = said.find((word, k) => word.start < said[k - 1]?.end);
  const when = clash ? ` at ${clock(clash.start, 2)}` : "";
  throw new Refusal(`${isolated(name)} would say two words at once${when}; move them apart first.`);
}

/**
 * Outputs name the turns of a result that is `diarized`, whose text does not.
 * @param {Edit} edit
 */
function markDiarized(edit) {
  const { made_with: madeWith } = edit.result.about[0];
  if (!madeWith.diarized) setAbout(edit, { made_with: { ...madeWith, diarized: "edited" } });
}

/**
 * The index of the first word of a turn that is said from `index` on: that of its label, if it has one.
 * @param {Result} result
 * @param {number} index
 */
function withLabel(result, index) {
  const at = result.lineOf(index);
  const line = result.lines[at];
  const opening = result.wordFrom(line.char_start);
  if (result.words.slice(opening, index).some((word) => word.status !== "note")) return index;
  const above = result.lines[at - 1] ? result.wordsOf(result.lines[at - 1]) : [];
  const isLabel = (/** @type {Word} */ word) => placeInLabel(word, line.speaker ?? "\n") >= 0;
  return above.every((word) => word.status === "note") && above.some(isLabel) ? opening - above.length : opening;
}

/**
 * Gives some words to a speaker, who may be new. Lines are divided where the speaker now changes.
 * @param {Edit} edit
 * @param {WordRange} range
 * @param {string} name
 * @returns {WordRange}
 */
export function giveWords(edit, [from, last], name) {
  const { result } = edit;
  const overlaps = result.countOverlaps();
  const first = withLabel(result, from);
  const changes = (/** @type {number} */ index) => {
    const line = result.lines[result.lineOf(index)];
    return line.speaker !== name || line.speaker_uncertain;
  };
  if (changes(first)) divideLine(edit, first);
  if (last + 1 < result.words.length && changes(last)) divideLine(edit, last + 1);
  const [low, high] = [result.lineOf(first), result.lineOf(last)];
  for (let at = low; at <= high; at++) {
    const { speaker: old, speaker_uncertain: wasUnsure, char_start: start, char_end: end } = result.lines[at];
    if (old === name && !wasUnsure) continue;
    if (old && old !== name) relabel(edit, result.wordFrom(start), result.wordFrom(end), old, name);
    const { speaker_uncertain: _, _remark, ...line } = result.lines[at];
    const isStillRemark = _remark && (old === name || speakersOf(result).includes(name));
    edit.splice("lines", at, 1, [{ ...line, ...(isStillRemark && { _remark }), speaker: name }]);
    if (old !== name) markDiarized(edit);
  }
  for (let at = high + 1; at >= low; at--) rejoinLine(edit, at);
  checkOneVoice(edit, name, overlaps);
  return [from, last];
}

/**
 * Gives a speaker another name everywhere. If somebody has that name, the two become one.
 * @param {Edit} edit
 * @param {string} old
 * @param {string} name
 */
export function renameEverywhere(edit, old, name) {
  const { result } = edit;
  const overlaps = result.countOverlaps();
  relabel(edit, 0, result.words.length, old, name);
  for (let at = result.lines.length - 1; at >= 0; at--) {
    if (result.lines[at].speaker !== old) continue;
    edit.splice("lines", at, 1, [{ ...result.lines[at], speaker: name }]);
    rejoinLine(edit, at + 1);
    rejoinLine(edit, at);
  }
  for (const [at, filler] of result.fillers.entries()) {
    if (filler.speaker === old) edit.splice("fillers", at, 1, [{ ...filler, speaker: name }]);
  }
  const { made_with: madeWith } = result.about[0];
  const channels = new Map(Object.entries(madeWith.speakers ?? {}));
  if (channels.has(old)) {
    // Somebody who is heard on two channels has none of their own.
    const channel = channels.has(name) && channels.get(name) !== channels.get(old) ? null : channels.get(old);
    const renamed = [...channels].map(([who, own]) => (who === old || who === name ? [name, channel] : [who, own]));
    setAbout(edit, { made_with: { ...madeWith, speakers: Object.fromEntries(renamed) } });
  }
  if (result.stored.source?.format === "asr") markDiarized(edit);
  checkOneVoice(edit, name, overlaps);
}
