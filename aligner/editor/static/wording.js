// Edits to the text. Each keeps the words, the lines and a cue's markup at their offsets.

const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Mymr}\p{sc=Tibt}ー]/u;

const lengthOf = (text) => [...text].length;
const gapBetween = (left, right) => (UNSPACED.test(left) && UNSPACED.test(right) ? "" : " ");

/**
 * New words for `text`, which will stand at `offset`, with no times yet. Mere punctuation is no word. Brackets make no
 * note if the `old` words, which these replace, are said aloud in the same ones.
 */
function splitWords(text, offset, old = []) {
  const chars = [...text];
  const aloud = old.filter((word) => word.status !== "note").map((word) => word.text).join("");
  const quoted = text.replace(/[\p{Ps}\p{Pe}*]/gu, (mark) => (!aloud.includes(mark) ? mark : /\p{Ps}/u.test(mark) ? "“" : "”"));
  return formats().words(quoted).map(({ start, end, isNote }) => {
    const state = isNote ? { confidence: null, status: "note" } : { confidence: 0, status: "unspoken" };
    const span = { char_start: offset + start, char_end: offset + end };
    return { text: chars.slice(start, end).join(""), start: null, end: null, ...state, ...span, edited: true, _loose: SIDES };
  });
}

/** How many entries two lists share at the start, and then at the end. */
function commonEnds(old, next, same = (a, b) => a === b) {
  const most = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < most && same(old[head], next[head])) head++;
  while (head + tail < most && same(old.at(-1 - tail), next.at(-1 - tail))) tail++;
  return [head, tail];
}

/** A cue's markup after the characters `old`, at `from` in its line, have become `next`. Tags are all kept. */
function movedMarkup(markup, from, old, next) {
  const [head, tail] = commonEnds(old, next);
  const [low, high, shift] = [from + head, from + old.length - tail, next.length - old.length];
  const moved = markup.flatMap(([at, length, typed]) => {
    if (length) return at + length <= low ? [[at, length, typed]] : at >= high ? [[at + shift, length, typed]] : [];
    return [[at <= from ? at : at >= high ? at + shift : Math.min(at, high + shift), 0, typed]];
  });
  return moved.sort((a, b) => a[0] - b[0]);
}

/** In line `lineAt`, puts `text` for the characters `from` to `to`, and `words` for the words that start in them. */
function replaceText(edit, lineAt, from, to, text, words) {
  const { result } = edit;
  const [old, next] = [result.chars.slice(from, to), [...text]];
  const [first, after] = [result.wordFrom(from), result.wordFrom(to)];
  const shift = next.length - old.length;
  const line = { ...result.lines[lineAt], text: null };
  line.char_end += shift;
  if (line.source?.markup) {
    const { markup, ...source } = line.source;
    const moved = movedMarkup(markup, from - line.char_start, old, next);
    line.source = moved.length ? { ...line.source, markup: moved } : source;
  }
  edit.splice("chars", from, old.length, next);
  edit.splice("words", first, after - first, words, shift);
  edit.splice("lines", lineAt, 1, [line], shift);
}

/** `words` with the spoken ones spread over the span that `findSpan` gives for them, which no longer counts as heard. */
function withGuessedTimes(edit, words, track, findSpan) {
  const spoken = words.filter((word) => word.status !== "note");
  if (!spoken.length) return words;
  const [start, end] = findSpan(spoken);
  const timed = spread(spoken, start, end);
  clearUnder(edit, track, { start, end });
  return words.map((word) => (word.status === "note" ? word : timed.shift()));
}

/** Adds words before (-1) or after (1) the word at `index`, at `span` or where there is room. Returns their range. */
function addWords(edit, index, side, typed, span) {
  const { result } = edit;
  const { char_start: from, char_end: to, text } = result.words[index];
  const [own, gap, track] = [result.text(from, to), gapBetween(text, typed), result.trackOfWord(index)];
  const at = side > 0 ? index + 1 : index;
  const around = result.around(index, side, track);
  const untimed = splitWords(typed, side > 0 ? to + gap.length : from);
  const added = withGuessedTimes(edit, untimed, track, (words) => span ?? makeRoom(edit, words, track, ...around, -side));
  if (!added.length) throw new Refusal("That holds no word. To add punctuation, correct the word beside it.");
  // The word is replaced along with them, so that they come inside any tags that are around it.
  const shift = side > 0 ? 0 : lengthOf(typed) + gap.length;
  const anchor = { ...result.words[index], char_start: from + shift, char_end: to + shift };
  if (side < 0 && anchor.break) {
    added[0].break = anchor.break;
    delete anchor.break;
  }
  if (side > 0) replaceText(edit, result.lineOf(index), from, to, own + gap + typed, [anchor, ...added]);
  else replaceText(edit, result.lineOf(index), from, to, typed + gap + own, [...added, anchor]);
  return [at, at + added.length - 1];
}

/**
 * Adds words for the sound from `part.start` to `part.end`. Between two lines they join the nearer, unless that is
 * far or `asLine` is set. Returns their range.
 */
function addWordsAt(edit, part, typed, asLine) {
  const { result } = edit;
  const { words } = result;
  const track = result.trackOf(part);
  const isLater = (k) => isTimed(words[k]) && words[k].end > part.start && result.trackOfWord(k) === track;
  const after = result.order.find(isLater) ?? -1;
  const before = result.neighbour(after < 0 ? words.length : after, -1, track);
  const span = [Math.max(part.start, words[before]?.end ?? 0), Math.min(part.end, words[after]?.start ?? Infinity)];
  const [lead, lag] = [span[0] - (words[before]?.end ?? -Infinity), (words[after]?.start ?? Infinity) - span[1]];
  const [lineBefore, lineAfter] = [before, after].map((index) => (index < 0 ? undefined : result.lineOf(index)));
  if ((before >= 0 && lineBefore === lineAfter) || (!asLine && Math.min(lead, lag) < 2)) {
    return lead < lag ? addWords(edit, before, 1, typed, span) : addWords(edit, after, -1, typed, span);
  }
  if (result.hasMoves) return addLine(edit, before < 0 ? lineAfter ?? 0 : lineBefore + 1, typed, span, part.speaker);
  const later = result.lines.findIndex((line) => result.wordsOf(line).find(isTimed)?.start > span[0]);
  const end = result.lines.length;
  return addLine(edit, clamp(later < 0 ? end : later, (lineBefore ?? -1) + 1, lineAfter ?? end), typed, span, part.speaker);
}

function addLine(edit, lineAt, typed, span, speaker) {
  const { result } = edit;
  const following = result.lines[lineAt];
  const at = following?.char_start ?? result.lines.at(-1)?.char_end ?? 0;
  const text = following ? `${typed}\n` : lineAt ? `\n${typed}` : typed;
  const from = at + (!following && lineAt ? 1 : 0);
  const words = withGuessedTimes(edit, splitWords(typed, from), result.trackOf({ speaker }), () => span);
  if (!words.length) throw new Refusal("That holds no word.");
  const line = { text: null, start: null, end: null, char_start: from, char_end: from + lengthOf(typed) };
  const first = result.wordFrom(at);
  edit.splice("chars", at, 0, [...text]);
  edit.splice("words", first, 0, words, lengthOf(text));
  edit.splice("lines", lineAt, 0, [speaker ? { ...line, speaker } : line], lengthOf(text));
  return [first, first + words.length - 1];
}

/** Removes the characters `start` to `end`, with the space on one side, and any line that is left empty. */
function removeText(edit, start, end) {
  const { result } = edit;
  const first = result.wordFrom(start);
  leaveSpeech(edit, Array.from({ length: result.wordFrom(end) - first }, (_, k) => first + k));
  // A cue or a row that was to start here starts with the next word.
  const [wanted, after] = [result.words[first]?.break, result.wordFrom(end)];
  const isInLine = after > first && result.words[after] && result.lineOf(after) === result.lineOf(after - 1);
  if (wanted && isInLine && result.words[after].break !== "cue") setWords(edit, [[after, { ...result.words[after], break: wanted }]]);
  const isSpace = (at) => /\s/.test(result.chars[at]);
  // A note can run on over the end of its line.
  const lastLine = bisect(result.lines, (line) => line.char_start >= end) - 1;
  for (let lineAt = lastLine, firstLine = result.lineAt(start); lineAt >= firstLine; lineAt--) {
    const line = result.lines[lineAt];
    let [from, to] = [Math.max(start, line.char_start), Math.min(end, line.char_end)];
    let [left, right] = [from, to];
    while (left > line.char_start && isSpace(left - 1)) left--;
    while (right < line.char_end && isSpace(right)) right++;
    const spacedBothSides = left < from && right > to;
    if (right === line.char_end || (spacedBothSides && !result.text(left, from).includes("\n"))) from = left;
    else if (left === line.char_start || spacedBothSides) to = right;
    replaceText(edit, lineAt, from, to, "", []);
    // A cue that carries the file's comments stays, for their sake.
    if (from === line.char_start && from === result.lines[lineAt].char_end && !line.source?.before) removeLine(edit, lineAt);
  }
}

function removeLine(edit, lineAt) {
  const { result } = edit;
  const { char_start: own } = result.lines[lineAt];
  const isFree = (at) => result.chars[at] === "\n";
  const at = isFree(own) ? own : own - 1;
  const n = isFree(at) ? 1 : 0;
  if (n) edit.splice("chars", at, 1, []);
  if (n) edit.splice("words", result.wordFrom(own), 0, [], -1);
  edit.splice("lines", lineAt, 1, [], -n);
}
