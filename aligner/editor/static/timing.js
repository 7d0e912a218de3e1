// Edits to times. A function that takes `edit` makes its changes through it; see Steps.record.

const SHORTEST_WORD_S = 0.01;
const SHORTEST_PHONE_S = 0.002;
const SIDES = ["start", "end"];

const isGuess = (word) => word.status === "uncertain" && word.confidence === null;

/**
 * The edges of a word that no person has set or accepted, and that the model may therefore move. A file says only that
 * a word is `edited`, so both edges of such a word are then taken for a person's, unless its times are a guess.
 */
function looseSides(word) {
  return word._loose ?? (!word.edited || isGuess(word) ? SIDES : []);
}

/** The word with these edges set by a person. */
function pinned(word, sides = SIDES) {
  const judged = isGuess(word) ? { confidence: 0 } : {};
  return { ...word, ...judged, edited: true, _loose: looseSides(word).filter((side) => !sides.includes(side)) };
}

function phonesOf(word) {
  const { phones } = word;
  return Array.isArray(phones) && phones.every((each) => each?.start <= each?.end) ? phones : [];
}

function withoutPhones(word) {
  const { phones, guessed, ...rest } = word;
  return phonesOf(word).length ? rest : word;
}

/** `edges` are the start of each phone, and the end of the last. */
function withPhoneEdges(word, edges) {
  const phones = phonesOf(word).map((phone, k) => ({ ...phone, start: edges[k], end: edges[k + 1] }));
  return { ...word, phones, edited: true };
}

/** The word with other times. Its phones stay where they are, as far as they still fit, and tile it. */
function retimed(word, start, end) {
  const moved = { ...word, start, end, edited: true, _loose: looseSides(word) };
  const phones = phonesOf(word);
  if (!phones.length) return moved;
  const least = Math.min(SHORTEST_PHONE_S, (end - start) / phones.length);
  const inner = phones.slice(1).map((phone, k) => (
    roundMs(clamp(phone.start, start + (k + 1) * least, end - (phones.length - k - 1) * least))
  ));
  return withPhoneEdges(moved, [start, ...inner, end]);
}

/** What was heard instead belongs to an uncertain word, and goes once a person has judged it. */
function withoutHeard(word) {
  const { heard, ...rest } = word;
  return typeof heard === "string" ? rest : word;
}

function vouchedFor(word) {
  return { ...withoutHeard(word), status: "aligned", confidence: 1, edited: true };
}

function unspoken(word) {
  return { ...withoutHeard(withoutPhones(word)), start: null, end: null, confidence: 0, status: "unspoken", edited: true };
}

/** The words with `start` to `end` shared out by their lengths. That is a guess, so they are uncertain. */
function spread(words, start, end) {
  const weight = (word) => [...word.text].length + 2;
  const total = words.reduce((sum, word) => sum + weight(word), 0);
  if (end - start < words.length * 0.003) throw new Refusal("There is no time here for those words; make room first.");
  let done = 0;
  return words.map((word) => {
    const time = () => roundMs(start + ((end - start) * done) / total);
    const from = done ? time() : start;
    done += weight(word);
    const times = { start: from, end: done < total ? time() : end };
    return { ...withoutPhones(word), ...times, confidence: null, status: "uncertain", edited: true, _loose: SIDES };
  });
}

/**
 * The words that change, by index, if the "start" or "end" of one moves towards `time`. A neighbour in the way is
 * shortened, unless it is another speaker's. With `linked`, a neighbour that touches the word also follows it.
 */
function withEdgeMoved(result, index, side, time, linked) {
  const word = result.words[index];
  const isStart = side === "start";
  let at = index;
  do at = result.neighbour(at, isStart ? -1 : 1);
  while (at >= 0 && result.speakerOf(at) !== result.speakerOf(index));
  const other = result.words[at];
  const earliest = (each) => Math.min(each.start + SHORTEST_WORD_S, each.end);
  const latest = (each) => Math.max(each.end - SHORTEST_WORD_S, each.start);
  const edge = roundMs(isStart
    ? clamp(time, other ? earliest(other) : 0, latest(word))
    : clamp(time, earliest(word), other ? latest(other) : Math.max(result.duration, word.end)));
  if (edge === word[side]) return new Map();

  const moved = new Map([[index, withEdge(word, side, edge)]]);
  const facing = other?.[isStart ? "end" : "start"];
  if ((isStart ? edge < facing : edge > facing) || (linked && facing === word[side])) {
    moved.set(at, withEdge(other, isStart ? "end" : "start", edge));
  }
  return moved;
}

function withEdge(word, side, time) {
  return pinned(side === "start" ? retimed(word, time, word.end) : retimed(word, word.start, time), [side]);
}

/** As `withEdgeMoved`, for the start of phone `k` of a word, which is not its first. */
function withPhoneMoved(result, index, k, time) {
  const word = result.words[index];
  const edges = [...phonesOf(word).map((phone) => phone.start), word.end];
  const [low, high] = [edges[k - 1] + SHORTEST_PHONE_S, edges[k + 1] - SHORTEST_PHONE_S];
  const edge = roundMs(clamp(time, low, high));
  return new Map(low > high || edge === edges[k] ? [] : [[index, pinned(withPhoneEdges(word, edges.with(k, edge)))]]);
}

/** Puts the words of a Map from index to word in their places. */
function setWords(edit, words) {
  const { result } = edit;
  const lines = new Set();
  for (const [index, word] of words) {
    const old = result.words[index];
    edit.splice("words", index, 1, [word]);
    if (word.start === old.start && word.end === old.end) continue;
    lines.add(result.lineOf(index));
    if (isTimed(word)) clearUnder(edit, result.trackOfWord(index), word);
  }
  for (const at of lines) edit.splice("lines", at, 1, [{ ...result.lines[at], text: null }]);
}

/** As `setWords`, for a boundary that a person moved, and that may now lie in another speaker's word. */
function setMoved(edit, words) {
  const { result } = edit;
  const overlaps = result.countOverlaps();
  setWords(edit, words);
  if (!result.speakersOverlap && result.countOverlaps() > overlaps) setAbout(edit, { speakersOverlap: true });
}

/** Speech that words now cover is no longer untranscribed, or a filler. A scrap that is left over goes too. */
function clearUnder(edit, track, { start, end }) {
  const { result } = edit;
  for (const list of ["untranscribed", "fillers"]) {
    for (const [at, part] of [...result[list].entries()].reverse()) {
      if (part.end <= start || part.start >= end || result.trackOf(part) !== track) continue;
      const rest = start - part.start > part.end - end ? { ...part, end: start } : { ...part, start: end };
      edit.splice(list, at, 1, rest.end - rest.start < 0.08 ? [] : [rest]);
    }
  }
}

/** About how long the words take to say. */
function usualLength(words) {
  return words.reduce((sum, word) => sum + 0.1 + 0.05 * [...word.text].length, 0);
}

/**
 * Finds `[start, end]` for `words` between the timed words at `before` and `after`, either of which may be -1.
 * It takes sound that has no word, or else the pause beside the word on `side`, or else a part of both neighbours.
 */
function makeRoom(edit, words, track, before, after, side) {
  const { result } = edit;
  const [left, right] = [result.words[before], result.words[after]];
  const [low, high, wanted] = [left?.end ?? 0, right?.start ?? result.duration, usualLength(words)];
  const fits = (part) => part.start >= low && part.end <= high && part.end - part.start < 3 * wanted;
  const heard = [...result.untranscribed, ...result.fillers].find((part) => fits(part) && result.trackOf(part) === track);
  if (heard) return [heard.start, heard.end];
  if (high - low >= wanted) {
    return right && (side > 0 || !left) ? [roundMs(high - wanted), high] : [low, roundMs(low + wanted)];
  }

  const lacking = Math.max(0, wanted / 2 - (high - low));
  const spare = (word) => (word ? Math.min(lacking / 2, (word.end - word.start) / 3) : 0);
  const [start, end] = [roundMs(low - spare(left)), roundMs(high + spare(right))];
  if (left && start < low) setWords(edit, [[before, retimed(left, left.start, start)]]);
  if (right && end > high) setWords(edit, [[after, retimed(right, end, right.end)]]);
  return [start, end];
}

/** Gives times to the unspoken words among `indices`, a run at a time. */
function markSpoken(edit, indices) {
  const { result } = edit;
  const silent = indices.filter((index) => !isTimed(result.words[index]));
  const runs = Map.groupBy(silent, (index) => JSON.stringify([result.trackOfWord(index), result.neighbour(index, -1)]));
  for (const run of runs.values()) {
    const words = run.map((index) => result.words[index]);
    const neighbours = (track) => [result.neighbour(run[0], -1, track), result.neighbour(run.at(-1), 1, track)];
    const own = neighbours(result.trackOfWord(run[0]));
    // A remark that has no timed word left goes where the text has it.
    const [before, after] = result.isRemark(run[0]) && Math.max(...own) < 0 ? neighbours(null) : own;
    const side = after >= 0 && result.lineOf(after) === result.lineOf(run.at(-1)) ? 1 : -1;
    const timed = spread(words, ...makeRoom(edit, words, result.trackOfWord(run[0]), before, after, side));
    setWords(edit, run.map((index, k) => [index, timed[k]]));
  }
}
