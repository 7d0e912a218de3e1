// Relabelling, splitting and joining phones. They always tile their word, whose own times stay.

/** @type {Record<string, string>} */
const STRESS_MARKS = { primary: "ˈ", secondary: "ˌ" };

/**
 * A phone as it is shown and typed, with its stress mark.
 * @param {Phone} phone
 */
export function labelOf({ text, stress }) {
  return (STRESS_MARKS[stress ?? ""] ?? "") + text;
}

/**
 * Phones with these labels, which share the time of `old` evenly. The first keeps its tone and syllable.
 * @param {Span & Partial<Phone>} old
 * @param {string[]} labels
 * @returns {Phone[]}
 */
function phonesFor({ start, end, stress: _, ...kept }, labels) {
  if (labels.length > 1 && end - start < labels.length * SHORTEST_PHONE_S) {
    throw new Refusal("There is no time here for so many phones; make room first.");
  }
  const edge = (/** @type {number} */ k) => roundMs(start + ((end - start) * k) / labels.length);
  return labels.map((label, k) => {
    const stress = Object.keys(STRESS_MARKS).find((key) => label.length > 1 && label[0] === STRESS_MARKS[key]);
    const times = { start: k ? edge(k) : start, end: k + 1 < labels.length ? edge(k + 1) : end };
    return { ...(k ? {} : kept), text: label.slice(stress ? 1 : 0), ...times, ...(stress && { stress }) };
  });
}

/**
 * The word with `added` in place of `n` phones from `k`. They are then a person's, and no guess.
 * @param {Word} word
 * @param {number} k
 * @param {number} n
 * @param {Phone[]} added
 */
function withPhones({ guessed: _, ...word }, k, n, added) {
  return pinned({ ...word, phones: phonesOf(word).toSpliced(k, n, ...added) });
}

/**
 * The word with phone `k` called `typed`. Several labels split it. A word that has no phones gets these.
 * @param {Word & Span} word
 * @param {number} k
 * @param {string} typed
 */
export function withPhoneLabelled(word, k, typed) {
  const old = phonesOf(word)[k] ?? { start: word.start, end: word.end };
  return withPhones(word, k, 1, phonesFor(old, typed.split(/\s+/)));
}

/**
 * The word with phone `k` in two halves.
 * @param {Word} word
 * @param {number} k
 */
export function withPhoneSplit(word, k) {
  const phone = phonesOf(word)[k];
  return withPhones(word, k, 1, phonesFor(phone, [labelOf(phone), phone.text]));
}

/**
 * The word with phone `k` and the next as one, which has both their labels.
 * @param {Word} word
 * @param {number} k
 */
export function withPhonesJoined(word, k) {
  const [first, { opens_syllable: _, ...second }] = phonesOf(word).slice(k);
  const text = first.text === second.text ? first.text : first.text + second.text;
  return withPhones(word, k, 2, [{ ...second, ...first, text, end: second.end }]);
}

/**
 * The word without phone `k`, whose time goes to the one before it or, for the first, to the next.
 * @param {Word} word
 * @param {number} k
 */
export function withoutPhone(word, k) {
  const phones = phonesOf(word);
  if (phones.length < 2) throw new Refusal("That is the word's only phone.");
  const { start, end } = phones[k];
  return k
    ? withPhones(word, k - 1, 2, [{ ...phones[k - 1], end }])
    : withPhones(word, 0, 2, [{ ...phones[1], start }]);
}
