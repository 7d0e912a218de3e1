// A name that is typed with a colon is no spoken word: it says who speaks.

import { giveWords, speakerNamed, speakersOf } from "./speakers.js";

/** @typedef {{name: string, work: (edit: Edit) => WordRange}} Naming */

/**
 * The label, such as "Ben:", that was typed in front of the text `old`. A word that only gained a colon is none.
 * @param {Result} result
 * @param {string} typed
 * @param {string} old
 * @returns {{name: string, rest: string} | undefined}
 */
function typedLabel(result, typed, old) {
  const [, label, rest] = /^([^:：]{1,40}?)\s?(?::(?:\s+|$)|：)(.*)$/su.exec(typed) ?? [];
  if (!label || (old && soundOf(old).startsWith(soundOf(label)) && soundOf(rest) !== soundOf(old))) return undefined;
  const name = speakerNamed(result, label);
  const looksLikeName = /^[\p{Lu}\p{Lo}][\p{L}\p{M}\d.'’_-]*( [\p{Lu}\p{Lo}\d][\p{L}\p{M}\d.'’_-]*){0,3}$/u.test(name);
  const replacesWords = !soundOf(rest).startsWith(soundOf(old.split(/\s/)[0]));
  return speakersOf(result).includes(name) || (looksLikeName && !replacesWords) ? { name, rest } : undefined;
}

/**
 * Gives a line to a speaker, from the word at `first` on.
 * @param {Edit} edit
 * @param {number} first
 * @param {string} name
 */
function giveRest(edit, first, name) {
  const { result } = edit;
  if (!result.words[first]) throw new Refusal("No word follows that name.");
  const last = result.wordFrom(result.lines[result.lineOf(first)].char_end) - 1;
  return giveWords(edit, [first, Math.max(first, last)], name);
}

/**
 * What a correction of the text `old`, at `span`, does if it opens with a name.
 * @param {Result} result
 * @param {[number, number]} span
 * @param {string} typed
 * @param {string} old
 * @returns {Naming | undefined}
 */
export function namingInCorrection(result, span, typed, old) {
  const first = result.wordFrom(span[0]);
  const isSpoken = result.words[first]?.char_start === span[0] && result.words[first].status !== "note";
  const label = isSpoken && typedLabel(result, typed, old);
  if (!label) return undefined;
  const work = (/** @type {Edit} */ edit) => {
    if (label.rest && label.rest !== old) correctText(edit, ...span, label.rest);
    return giveRest(edit, first, label.name);
  };
  return { name: label.name, work };
}

/**
 * The same for text that is added before (-1) or after (1) a word. A name with words of its own takes only those.
 * @param {Result} result
 * @param {number} index
 * @param {number} side
 * @param {string} typed
 * @returns {Naming | undefined}
 */
export function namingBesideWord(result, index, side, typed) {
  const label = typedLabel(result, typed, "");
  if (!label) return undefined;
  const work = (/** @type {Edit} */ edit) =>
    label.rest
      ? giveWords(edit, addWords(edit, index, side, label.rest), label.name)
      : giveRest(edit, side > 0 ? index + 1 : index, label.name);
  return { name: label.name, work };
}

/**
 * As `addWordsAt`, for text that may open with its speaker's name. A word that was heard there is no name.
 * @param {Edit} edit
 * @param {Span & {text?: string}} part
 * @param {string} typed
 * @param {boolean} [asLine]
 */
export function addSpeech(edit, part, typed, asLine) {
  const label = typedLabel(edit.result, typed, "");
  if (!label || soundOf(part.text ?? "").startsWith(soundOf(label.name))) return addWordsAt(edit, part, typed, asLine);
  return giveWords(edit, addWordsAt(edit, { ...part, speaker: label.name }, label.rest, asLine), label.name);
}
