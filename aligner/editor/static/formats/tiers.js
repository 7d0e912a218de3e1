// A result's tiers. Mirrors aligner/formats/tiers/result_tiers.py.

import { bisect, compare, groups } from "./lists.js";
import { linesAsSpoken } from "./order.js";
import { isConverted, isTimed, wordsByLine } from "./records.js";

/**
 * @import { Alignment, Interval, Line, Word } from "./records.js"
 * @typedef {[name: string, intervals: Interval[]]} Named
 */

/**
 * Makes a result's tiers, by names that are not `taken`.
 * @param {Alignment} alignment
 * @param {string[]} taken
 */
export function tiersOf(alignment, taken) {
  const lines = linesAsSpoken(alignment);
  const bySpeaker = groups(lines, (line) => line.speaker ?? null);
  if (isConverted(alignment)) return new Map(taken.length ? [] : ofCues(bySpeaker));

  const phonesOf = new Map(alignment.words.map((word) => [word, wellFormed(word.phones, ["text"], PHONE)]));
  const phones = [...phonesOf.values()].flat();
  /** @type {Named[]} */
  const prosody = [];
  /** @type {(prefix: string, words: Word[], lines: Line[]) => Named[]} */
  const three = (prefix, words, lines) => {
    const own = words.flatMap((word) => phonesOf.get(word) ?? []);
    for (const [kind, key] of PROSODY.filter(([, key]) => phones.some((phone) => phone[key]))) {
      prosody.push([prefix + kind, own.flatMap((one) => (one[key] ? [[one.start, one.end, one[key]]] : []))]);
    }
    /** @type {Named[]} */
    const middle = phones.length ? [[`${prefix}phones`, timed(own)]] : [];
    return [[`${prefix}words`, timed(words)], ...middle, [`${prefix}lines`, timed(lines)]];
  };

  const isConversation = "speakers" in alignment.made_with;
  const shared = isConversation ? [] : three("", alignment.words, lines);
  if (alignment.untranscribed.length) shared.push(["untranscribed", timed(alignment.untranscribed).sort(compare)]);
  const hasSeveral = isConversation || bySpeaker.size - Number(bySpeaker.has(null)) > 1;
  const speakers = [...(hasSeveral ? bySpeaker : [])].flatMap(([speaker, own]) => {
    const words = wordsByLine({ ...alignment, lines: own }).flatMap((span) => alignment.words.slice(...span));
    return speaker || (isConversation && words.some(isTimed)) ? three(`${speaker || "unnamed"} - `, words, own) : [];
  });
  const found = isConversation ? [...speakers, ...shared] : [...shared, ...speakers];
  for (const [speaker, own] of groups(wellFormed(alignment.fillers, [], FILLER), (filler) => filler.speaker)) {
    const intervals = timed(own.map((filler) => ({ ...filler, text: alignment.rules.strings.filler })));
    found.push([speaker ? `${speaker} - fillers` : "fillers", intervals]);
  }

  /** @type {Map<string, Interval[]>} */
  const tiers = new Map();
  /** @type {Named[]} */
  const further = [];
  for (const [wanted, intervals] of [...found, ...prosody]) {
    const name = unused(wanted, [...taken, ...tiers.keys()]);
    const [first, ...others] = layersOf(intervals);
    tiers.set(name, first);
    for (const [k, layer] of others.entries()) further.push([`${name} (${k + 2})`, layer]);
  }
  return new Map([...tiers, ...further]);
}

/** @type {[string, "stress" | "tone"][]} */
const PROSODY = [
  ["stress", "stress"],
  ["tones", "tone"],
];
const PHONE = { text: "string", stress: "string", tone: "string", opens_syllable: "boolean" };
const FILLER = { speaker: "string" };

/**
 * The records, unless they are something of the user's own under our key. See results/optional.py.
 * @template {{start: number, end: number}} T
 * @param {T[] | undefined} records
 * @param {string[]} needed
 * @param {Record<string, string>} types
 */
function wellFormed(records, needed, types) {
  const fits = (/** @type {T} */ record) => {
    const { start, end, ...rest } = record ?? {};
    const isSpan = typeof start === "number" && typeof end === "number" && start >= 0 && start <= end && end < 1e9;
    const isKnown = Object.entries(rest).every(([key, value]) => value && types[key] === typeof value);
    return isSpan && isKnown && needed.every((key) => key in rest);
  };
  return Array.isArray(records) && records.every(fits) ? records : [];
}

/**
 * Deals the intervals to as many tiers as it takes for none to overlap.
 * @param {Interval[]} intervals
 */
function layersOf(intervals) {
  /** @type {Interval[][]} */
  const layers = [[]];
  for (const interval of intervals) {
    const places = layers.map((layer) => bisect(layer, (other) => compare(other, interval) > 0));
    const free = places.findIndex((at, k) => {
      return !(layers[k][at - 1]?.[1] > interval[0] || interval[1] > layers[k][at]?.[0]);
    });
    if (free < 0) layers.push([interval]);
    else layers[free].splice(places[free], 0, interval);
  }
  return layers;
}

/**
 * Makes tiers for converted subtitles, one for each cue shown at once.
 * @param {Map<string | null, Line[]>} bySpeaker
 * @returns {Named[]}
 */
function ofCues(bySpeaker) {
  return [...bySpeaker].flatMap(([speaker, lines]) => {
    const name = speaker ? `${speaker} - lines` : "lines";
    const layers = layersOf(timed(lines).sort(compare)).filter((layer) => layer.length);
    return layers.map((layer, k) => /** @type {Named} */ ([k ? `${name} ${k + 1}` : name, layer]));
  });
}

/**
 * @param {{start: number | null, end: number | null, text: string}[]} records
 * @returns {Interval[]}
 */
function timed(records) {
  return records.filter(isTimed).map(({ start, end, text }) => [start, end, text]);
}

/**
 * @param {string} wanted
 * @param {string[]} taken
 */
function unused(wanted, taken) {
  let name = wanted;
  for (let n = 1; taken.includes(name); n++) name = n > 1 ? `aligned ${wanted} ${n}` : `aligned ${wanted}`;
  return name;
}
