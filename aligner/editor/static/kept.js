// Which words a correction leaves in place, so that they keep their times and phones.

/** A word as it sounds: without its case, and without punctuation that is silent. That inside a number is not. */
function soundOf(text) {
  const silent = /(?![%‰&#@§])(?:(?<!\p{N})(?![-.]\p{N})\p{P}|\p{P}(?!\p{N}))|[\s\p{Cf}ʼ]/gu;
  return text.normalize("NFC").replace(silent, "").toUpperCase().toLowerCase().replaceAll("i\u0307", "i");
}

/** Pairs of indices into two lists of words that sound the same, on the path that changes the fewest words. */
function commonWords(old, next) {
  const [head, tail] = commonEnds(old, next, (a, b) => a.text === b.text);
  const [was, now] = [old, next].map((words) => words.slice(head, words.length - tail).map((word) => soundOf(word.text)));
  // Changing a word costs less than removing one and adding one, but changing two costs more.
  const [CHANGE, SKIP] = [3, 2];
  const costs = Array.from({ length: was.length + 1 }, () => new Uint32Array(now.length + 1));
  const across = (i, k) => costs[i + 1][k + 1] + (was[i] === now[k] ? 0 : CHANGE);
  for (let i = was.length; i >= 0; i--) {
    for (let k = now.length; k >= 0; k--) {
      if (i === was.length || k === now.length) costs[i][k] = SKIP * (was.length - i + now.length - k);
      else costs[i][k] = Math.min(across(i, k), costs[i + 1][k] + SKIP, costs[i][k + 1] + SKIP);
    }
  }
  const pairs = Array.from({ length: head }, (_, k) => [k, k]);
  for (let i = 0, k = 0; i < was.length && k < now.length; ) {
    if (costs[i][k] === across(i, k)) {
      if (was[i] === now[k]) pairs.push([head + i, head + k]);
      i++;
      k++;
    } else if (costs[i][k] === costs[i + 1][k] + SKIP) i++;
    else k++;
  }
  for (let k = tail; k > 0; k--) pairs.push([old.length - k, next.length - k]);
  return pairs;
}

/**
 * `{k, from, to}` for each word `old[k]` that the code points `typed` still hold, there. The aligner cuts some text
 * into other words than the page does, such as Chinese or a label, so its words are also sought letter by letter.
 */
function keptWords(old, typed) {
  const next = splitWords(typed.join(""), 0, old);
  const found = commonWords(old, next).map(([k, at]) => ({ k, from: next[at].char_start, to: next[at].char_end }));
  const isEdge = (at) => !typed[at - 1] || !typed[at] || /[\s—…]|--/u.test(typed.slice(at - 1, at + 1).join(""))
    || /(--|\.\.\.)$/.test(typed.slice(Math.max(at - 3, 0), at).join("")) || UNSPACED.test(typed[at - 1] + typed[at]);
  const kept = [];
  let left = { k: -1, to: 0 };
  for (const right of [...found, { k: old.length, from: typed.length }]) {
    let done = left.to;
    for (let k = left.k + 1; k < right.k; k++) {
      const own = [...old[k].text];
      for (let from = done; from + own.length <= right.from; from++) {
        if (!own.every((char, i) => typed[from + i] === char) || !isEdge(from) || !isEdge(from + own.length)) continue;
        done = from + own.length;
        kept.push({ k, from, to: done });
        break;
      }
    }
    kept.push(right);
    left = right;
  }
  return kept.slice(0, -1);
}
