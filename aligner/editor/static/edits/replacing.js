// Putting one wording for another: everywhere, or what was heard for a doubtful word.

import { bisect } from "../formats/lists.js";

const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;

/**
 * Where the text has `query` as whole words, in any case. Labels and notes are passed over.
 * @param {Result} result
 * @param {string} query
 * @returns {Offsets[]}
 */
export function wholeMatches(result, query) {
  const sought = query.trim();
  if (!sought) return [];
  const literal = (/** @type {string} */ text) =>
    text
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/['’]/g, "['’]")
      .replace(/\s+/g, String.raw`\s+`);
  // "Jon" is a word in "Jon's", and "orchard" in "l'orchard", but neither "don" nor "t" is one in "don't".
  const before = `(?<!${LETTER}${sought.length > 2 ? "" : "['’]?"})`;
  const after = `(?!${LETTER}|['’](?!s(?!${LETTER}))${LETTER})`;
  const forms = `(?:${literal(sought.normalize("NFC"))}|${literal(sought.normalize("NFD"))})`;
  const pattern = new RegExp(UNSPACED.test(sought) ? forms : before + forms + after, "giu");
  return result.lines.flatMap((line) => {
    const text = result.text(line.char_start, line.char_end);
    let [read, offset] = [0, line.char_start];
    return [...text.matchAll(pattern)].flatMap(({ 0: found, index }) => {
      offset += lengthOf(text.slice(read, index));
      read = index;
      const match = { char_start: offset, char_end: offset + lengthOf(found) };
      const words = wordsAt(result, match);
      return words.length && words.every((word) => word.status !== "note") ? [match] : [];
    });
  });
}

/**
 * The words that some characters lie in.
 * @param {Result} result
 * @param {Offsets} offsets
 */
export function wordsAt(result, { char_start: from, char_end: to }) {
  const first = bisect(result.words, (word) => word.char_end > from);
  return result.words.slice(first, result.wordFrom(to));
}

/** @param {string} text */
function capitalised(text) {
  return text.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());
}

/**
 * `typed` with the capitals of the text that it replaces, unless it has some of its own.
 * @param {string} typed
 * @param {string} old
 */
function inCaseOf(typed, old) {
  if (/\p{Lu}/u.test(typed)) return typed;
  if (/^\P{Ll}*\p{Lu}{2}\P{Ll}*$/u.test(old)) return typed.toUpperCase();
  return /^\p{Lu}/u.test(old) ? capitalised(typed) : typed;
}

/**
 * Corrects the words that hold `match`, and keeps their punctuation.
 * @param {Edit} edit
 * @param {Offsets} match
 * @param {string} typed
 */
function replaceMatch(edit, match, typed) {
  const { result } = edit;
  const words = wordsAt(result, match);
  const from = Math.min(match.char_start, words[0].char_start);
  const to = Math.max(match.char_end, words[words.length - 1].char_end);
  const text = result.text(from, match.char_start) + typed + result.text(match.char_end, to);
  if (text !== result.text(from, to)) correctText(edit, from, to, text);
}

/**
 * What to put for `query` at one of its places.
 * @param {Result} result
 * @param {Offsets} match
 * @param {string} query
 * @param {string} typed
 */
function spellingAt(result, { char_start: from, char_end: to }, query, typed) {
  const old = result.text(from, to);
  const changesOnlyCase = query.toLowerCase() === typed.toLowerCase();
  if (changesOnlyCase || /\p{Lu}/u.test(typed)) return typed;
  if (old !== query) return inCaseOf(typed, old);
  // Capitals that were sought, as in "NASA", are the old word's own, except where any word would have one.
  const before = result.text(result.lines[result.lineAt(from)].char_start, from);
  const opensSentence = /(^|[\p{STerm}:])[^\p{L}\p{N}]*$/u.test(before);
  return opensSentence && /^\p{Lu}/u.test(old) ? capitalised(typed) : typed;
}

/**
 * @param {Edit} edit
 * @param {string} query
 * @param {string} typed
 */
export function replaceEverywhere(edit, query, typed) {
  for (const match of wholeMatches(edit.result, query).toReversed()) {
    replaceMatch(edit, match, spellingAt(edit.result, match, query.trim(), typed));
  }
}

/**
 * What seems to be said in place of a word, if anything.
 * @param {Word} word
 */
export function heardFor({ status, heard }) {
  return status === "uncertain" && typeof heard === "string" ? heard.replace(/^[\s\p{P}]+|[\s\p{P}]+$/gu, "") : "";
}

/**
 * Puts what was heard for the word at `index`, with the word's own capital and punctuation.
 * @param {Edit} edit
 * @param {number} index
 */
export function takeHeard(edit, index) {
  const word = edit.result.words[index];
  const [, opening = "", old = "", closing = ""] = /^(\p{P}*)(.*?)(\p{P}*)$/su.exec(word.text) ?? [];
  const heard = old === "I" ? heardFor(word) : inCaseOf(heardFor(word), old);
  correctText(edit, word.char_start, word.char_end, opening + heard + closing);
}
