// The words that no cue should part: a name, a numeral, its unit. Mirrors aligner/formats/subtitles/bonds.py.

/** @import { Grammar, Rules } from "./rules.js" */

/**
 * Tells, for each of a line's words but the last, whether it is bound to the next.
 * @param {string[]} texts
 * @param {Grammar} grammar
 * @param {Rules} rules
 */
export function bonds(texts, grammar, { patterns, sets }) {
  const typed = texts.map((text) => text.replace(patterns.opening.anywhere, ""));
  const bare = typed.map((text) => text.replace(patterns.closing.anywhere, "") || text);
  const keys = bare.map(keyOf);
  const isOpen = typed.map((text) => patterns.endsOpen.anywhere.test(text));
  const isSmall = keys.map((key) => grammar.opens.has(key) || grammar.leans.has(key));
  const isName = typed.map((text) => patterns.name.match(text));
  const isNumeral = bare.map((text, k) => {
    return patterns.figures.fullmatch(text) || keys[k].split("-").every((part) => grammar.numbers.has(part));
  });

  const bound = typed.slice(0, -1).map((left, k) => {
    if (sets.shortTitles.has(left) || patterns.spacedAbbreviation.fullmatch(`${left} ${typed[k + 1]}`)) return true;
    if (patterns.initials.fullmatch(left) || (grammar.hasDottedOrdinals && patterns.ordinal.fullmatch(left))) {
      const opensSentence = isName[k + 1] && isSmall[k + 1] && isOpen[k + 1] && !sets.nameLinks.has(keys[k + 1]);
      return !opensSentence;
    }
    if (sets.scales.has(left.toLowerCase())) return !isSmall[k + 1];
    if (isNumeral[k + 1] && (sets.counters.has(left.toLowerCase()) || patterns.sign.fullmatch(left))) return true;
    if (isName[k - 1] && patterns.dayAndYear.fullmatch(`${left} ${keys[k + 1]}`)) return true;
    if (!isOpen[k]) return false;
    if (isNumeral[k]) return !isSmall[k + 1] && !sets.shortTitles.has(typed[k + 1]);
    if (isNumeral[k + 1]) {
      const followsNumeral = k > 0 && isNumeral[k - 1] && isOpen[k - 1];
      return isName[k] || grammar.leans.has(keys[k]) || (followsNumeral && !isSmall[k]);
    }
    if (sets.shortTitles.has(typed[k + 1]) && !isOpen[k - 1]) return false;
    return isName[k + 1] && (isName[k] || grammar.titles.has(keys[k]));
  });
  for (let k = 0; k < texts.length - 2; k++) {
    if (!(isOpen[k] && isOpen[k + 1])) continue;
    const link = keys[k + 1];
    if (isNumeral[k] && (grammar.parts.has(link) || (grammar.links.has(link) && isNumeral[k + 2]))) {
      bound.fill(true, k, k + 2);
    } else if (isNumeral[k - 2] && grammar.parts.has(link) && patterns.year.fullmatch(bare[k + 2])) {
      bound.fill(true, k, k + 2);
    } else if (isName[k] && sets.nameLinks.has(link)) {
      const hasTwoLinks = k + 3 < texts.length && isOpen[k + 2] && sets.nameLinks.has(keys[k + 2]);
      const last = hasTwoLinks ? k + 3 : k + 2;
      if (isName[last] && !sets.shortTitles.has(typed[last])) bound.fill(true, k, last);
    }
  }
  return bound;
}

/**
 * Spells a word as the grammar's lists do.
 * @param {string} word
 */
export const keyOf = (word) => word.toLowerCase().replaceAll("’", "'");
