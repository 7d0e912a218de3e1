// The limits, word lists and patterns that aligner/editor/rules.py gives the page.

import { Pattern } from "./patterns.js";

/**
 * @import { Span } from "./records.js"
 *
 * @typedef {object} Given
 * @property {Record<string, number>} numbers
 * @property {Record<string, number>} costs
 * @property {Record<string, string>} strings
 * @property {Record<string, string[]>} sets
 * @property {Record<string, Record<string, string>>} tables
 * @property {Record<string, [source: string, flags: string]>} patterns
 * @property {Record<string, {hasDottedOrdinals: boolean, words: Record<Kind, string[]>}>} grammars By language.
 * @property {Record<string, {marks: string, place: string | null}>} styles Those of an ASS transcript, by name.
 * @property {Record<string, (string | {times: Span, parts: string[]})[]>} blocks What lay between a file's cues.
 *
 * @typedef {"opens" | "leans" | "trails" | "numbers" | "links" | "parts" | "titles"} Kind
 * @typedef {Record<Kind, Set<string>> & {hasDottedOrdinals: boolean}} Grammar
 * @typedef {ReturnType<typeof rulesFrom>} Rules
 */

/** @param {Given} given */
export function rulesFrom(given) {
  const asSet = (/** @type {string[]} */ list) => new Set(list);
  return {
    ...given,
    sets: mapped(given.sets, asSet),
    tables: mapped(given.tables, asMap),
    patterns: mapped(given.patterns, (translated) => new Pattern(translated)),
    grammars: mapped(given.grammars, ({ words, ...rest }) => ({ ...mapped(words, asSet), ...rest })),
    styles: asMap(given.styles),
    blocks: asMap(given.blocks),
  };
}

/**
 * For keys that users choose, such as "constructor".
 * @template T
 * @param {Record<string, T>} record
 */
function asMap(record) {
  return new Map(Object.entries(record));
}

/**
 * @template {string} K
 * @template A, B
 * @param {Record<K, A>} record
 * @param {(value: A) => B} change
 */
function mapped(record, change) {
  const entries = Object.entries(record).map(([key, value]) => [key, change(value)]);
  return /** @type {Record<K, B>} */ (Object.fromEntries(entries));
}
