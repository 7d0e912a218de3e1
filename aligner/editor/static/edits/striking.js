// Words that are struck out stay in the result, with their times, until `align cut` takes them from the recording.

/** @param {Word} word */
export function isStruck(word) {
  return word.struck === true;
}

/**
 * @param {Edit} edit
 * @param {number[]} indices
 * @param {boolean} struck
 */
export function setStruck(edit, indices, struck) {
  const { words } = edit.result;
  const [first, last] = [Math.min(...indices), Math.max(...indices)];
  const chosen = new Set(indices);
  const changed = words.slice(first, last + 1).map((word, k) => {
    const { struck: _, ...plain } = word;
    if (!chosen.has(first + k)) return word;
    return struck ? { ...plain, struck } : plain;
  });
  edit.splice("words", first, changed.length, changed);
}

/**
 * The text without the struck words, as `align cut --text` takes it. A line that says nothing any more goes whole.
 * @param {Result} result
 */
export function textWithoutStruck(result) {
  let [text, done] = ["", 0];
  for (const line of result.lines) {
    const words = result.wordsOf(line);
    if (!words.some(isStruck)) continue;
    text += result.text(done, line.char_start);
    let [own, at] = ["", line.char_start];
    for (const word of words.filter(isStruck)) {
      own += result.text(at, word.char_start);
      at = word.char_end;
    }
    own += result.text(at, line.char_end);
    done = line.char_end;
    if (words.some((word) => !isStruck(word) && word.status !== "note")) text += own.replace(/ {2,}/g, " ").trim();
    else if (result.chars[done] === "\n" && /(^|\n)$/.test(text.slice(-1))) done++;
  }
  return text + result.text(done);
}

/**
 * The stretches of sound that go, in order. Between two words that stay, as long a pause is left as the longer of the
 * two around the cut. What another speaker says meanwhile stays.
 * @param {Result} result
 * @returns {Span[]}
 */
export function struckSpans(result) {
  if (!result.words.some(isStruck)) return [];
  const timed = result.words.filter(isTimed).sort((a, b) => a.start - b.start);
  const spans = [];
  let free = 0;
  /** @type {Span | undefined} */
  let run;
  for (const word of [...timed, undefined]) {
    if (word && isStruck(word)) {
      run = { start: run?.start ?? word.start, end: Math.max(run?.end ?? 0, word.end) };
      continue;
    }
    const next = word?.start ?? result.duration;
    const [start, end] = [Math.max(run?.start ?? 0, free), Math.min(run?.end ?? 0, next)];
    if (end > start) {
      const [lead, lag] = [start - free, next - end];
      const share = Math.min(lead, lag) / (lead + lag || 1);
      spans.push({ start: start - lead * share, end: end + lag * share });
    }
    free = Math.max(free, word?.end ?? 0);
    if (run && run.end <= free) run = undefined;
  }
  return spans;
}
