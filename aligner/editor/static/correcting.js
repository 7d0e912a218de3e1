// Correcting text: the words that stay keep all that they have, and only the others get new times.

/** The text between two offsets, as it is offered for correction. */
function wording(result, from, to) {
  let text = "";
  for (const word of result.words.slice(result.wordFrom(from), result.wordFrom(to))) {
    text += result.text(from, word.char_start) + word.text;
    from = word.char_end;
  }
  return text + result.text(from, to);
}

/**
 * Gives the characters `from` to `to` of a line the text `typed`. Every word that is still there keeps its times, and
 * the others share the time of those that they replace. Returns the range of the words that changed.
 */
function correctText(edit, from, to, typed) {
  const { result } = edit;
  const [first, lineAt] = [result.wordFrom(from), result.lineAt(from)];
  const old = result.words.slice(first, result.wordFrom(to));
  const chars = [...typed];
  if (!old.length) return correctPunctuation(edit, lineAt, from, to, typed);
  const isAlone = old[0].char_start === from && old[0].char_end === to;
  // The browser's dictionary need not agree with ours on what one word is.
  if (isAlone && (old[0].status === "note" || (/^\S{1,4}$/u.test(typed) && splitWords(typed, 0).length > 1))) {
    const whole = { text: typed, char_start: from, char_end: from + chars.length };
    replaceText(edit, lineAt, from, to, typed, [respelt(old[0], whole)]);
    if (old[0].status === "note") renameSpeaker(edit, lineAt, old[0].text, typed);
    return [first, first];
  }

  // Each stretch between two kept words is replaced by itself, from the last back so that offsets stay true.
  const kept = keptWords(old, chars);
  let [lowest, nAfter] = [first, undefined];
  for (let n = kept.length; n >= 0; n--) {
    const [left, right] = [kept[n - 1], kept[n]];
    const opening = left ? { first: first + left.k + 1 } : { first, from };
    const closing = right ? { after: first + right.k } : { after: first + old.length, to };
    const between = chars.slice(left?.to ?? 0, right?.from).join("");
    const spelling = right && chars.slice(right.from, right.to).join("");
    const range = correctBetween(edit, lineAt, { ...opening, ...closing }, between, spelling);
    if (!range) continue;
    lowest = range[0];
    nAfter ??= result.words.length - range[1];
  }
  return [lowest, nAfter === undefined ? lowest : Math.max(lowest, result.words.length - nAfter)];
}

/**
 * Puts `typed` for the words from `first` up to `after`, and `spelling` for the kept word that follows them. `from` or
 * `to` is an offset where no kept word bounds the stretch. Returns the range that changed, if any.
 */
function correctBetween(edit, lineAt, { first, after, from, to }, typed, spelling) {
  const { result } = edit;
  const [hasLeft, hasRight] = [from === undefined, to === undefined];
  from ??= result.words[first - 1].char_end;
  to ??= result.words[after].char_start;
  const isRespelt = hasRight && spelling !== result.words[after].text;
  if (typed === wording(result, from, to) && !isRespelt) return undefined;

  const gone = result.words.slice(first, after);
  const isLabel = (word) => /[:：]$/u.test(word?.text);
  const come = splitWords(typed, from, gone);
  const isRenamed = gone[0]?.status === "note" && isLabel(gone[0]) && isLabel(come[0]);
  if (isRenamed) Object.assign(come[0], { status: "note", confidence: null });
  const track = result.trackOf(result.lines[lineAt]);
  const timed = gone.filter(isTimed);
  const rows = [...gone.keys()].map((k) => first + k).filter((index) => isTimed(result.words[index]));
  let middle = come;
  if (gone.length === come.length && gone.every((word, k) => (word.status === "note") === (come[k].status === "note"))) {
    middle = gone.map((word, k) => respelt(word, come[k]));
  } else if (timed.length && come.every((word) => word.status === "note")) {
    leaveSpeech(edit, rows);
  } else if (timed.length) {
    if (result.passageOf(rows, rows[0]).length < rows.length) {
      throw new Refusal("These words are said in two places; correct each part by itself.");
    }
    const isJoined = come.length === 1 && soundOf(come[0].text) === soundOf(timed.map((word) => word.text).join(""));
    if (isJoined) middle = [respelt(joined(timed), come[0])];
    else middle = withGuessedTimes(edit, come, track, () => [timed[0].start, timed.at(-1).end]);
    if (gone[0].break) middle[0] = { ...middle[0], break: gone[0].break };
    if (gone.every((word) => word.struck)) middle = middle.map((word) => ({ ...word, struck: true }));
  } else if (!gone.length) {
    const around = hasLeft ? result.around(first - 1, 1, track) : result.around(first, -1, track);
    middle = withGuessedTimes(edit, come, track, (words) => makeRoom(edit, words, track, ...around, hasLeft ? -1 : 1));
  }

  // The kept words are replaced along with the rest, so that new words come inside any tags that are around them.
  const [left, right] = [hasLeft && result.words[first - 1], hasRight && result.words[after]];
  const start = from + lengthOf(typed);
  const closing = right ? [respelt(right, { text: spelling, char_start: start, char_end: start + lengthOf(spelling) })] : [];
  const [low, high] = [left ? left.char_start : from, right ? right.char_end : to];
  replaceText(edit, lineAt, low, high, result.text(low, from) + typed + (spelling ?? ""), [...(left ? [left] : []), ...middle, ...closing]);
  if (isRenamed) renameSpeaker(edit, lineAt, gone[0].text, come[0].text);
  if (right?.status === "note") renameSpeaker(edit, lineAt, right.text, spelling);
  const last = first + middle.length - (isRespelt ? 0 : 1);
  return last < first && left ? [last, last] : [first, Math.max(last, first)];
}

/** Corrects punctuation that stands on its own. Words that are typed there are added to the word beside it. */
function correctPunctuation(edit, lineAt, from, to, typed) {
  const { result } = edit;
  if (!splitWords(typed, 0).length) return replaceText(edit, lineAt, from, to, typed, []);
  const own = result.wordsOf(result.lines[lineAt]).filter((word) => word.char_end <= result.lines[lineAt].char_end);
  const word = own.findLast((each) => each.char_end <= from) ?? own[0];
  if (!word) throw new Refusal("This line has no word to add to. Stop the sound where the words are said, and press I.");
  const [low, high] = [Math.min(from, word.char_start), Math.max(to, word.char_end)];
  return correctText(edit, low, high, wording(result, low, from) + typed + wording(result, to, high));
}

/** One word for several that are now written as one, as with a hyphen. */
function joined(words) {
  const arePhoned = words.every((word) => phonesOf(word).length);
  const whole = { ...withoutPhones(words[0]), text: words.map((word) => word.text).join(" ") };
  if (arePhoned) whole.phones = words.flatMap(phonesOf);
  const loose = [looseSides(words[0]).includes("start") && "start", looseSides(words.at(-1)).includes("end") && "end"];
  return { ...retimed(whole, words[0].start, words.at(-1).end), _loose: loose.filter(Boolean) };
}

/** The word with another text. It keeps its phones if it sounds the same. */
function respelt(word, { text, char_start, char_end }) {
  if (text === word.text) return { ...word, char_start, char_end };
  const sounding = soundOf(text) === soundOf(word.text) ? word : withoutPhones(word);
  const renamed = { ...sounding, text, char_start, char_end, edited: true, _loose: looseSides(word) };
  return isTimed(word) ? vouchedFor(renamed) : renamed;
}

/** Correcting a label such as "ANA:" gives its line to another speaker. */
function renameSpeaker(edit, lineAt, oldLabel, newLabel) {
  const line = edit.result.lines[lineAt];
  const [was, now] = [oldLabel, newLabel].map((label) => /^(.+?)\s*[:：]$/u.exec(label)?.[1]);
  if (now && was && was === line.speaker) edit.splice("lines", lineAt, 1, [{ ...line, speaker: now }]);
}
