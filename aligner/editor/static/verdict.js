// The verdict, as the aligner decides it. The tests hold both to the same cases.

// Speech that loses its words is untranscribed if it is longer than the aligner's limits: with words made out, and without.
const SHORTEST_HEARD_S = 0.3;
const SHORTEST_UNHEARD_S = 0.8;
const SAME_STRETCH_S = 2;

function verdictOf(result) {
  const having = (status, words = result.words) => words.filter((word) => word.status === status);
  const seconds = (spans) => spans.reduce((sum, span) => sum + (span.end - span.start || 0), 0);
  const { stored, limits, untranscribed, words } = result;
  const nWords = words.length - having("note").length;
  // A result does not say which uncertain words the sound bore out, but its verdict says whether they did on the whole.
  const hadContent = stored.words.length + stored.untranscribed.length > 0;
  const vouched = seconds(hadContent && stored.verdict !== "mismatch" ? words : having("aligned"));
  const speech = seconds(words) + seconds(untranscribed);
  // Removing the last word does not make the text match.
  if (!words.length && !untranscribed.length) return hadContent ? "mismatch" : stored.verdict;
  if (nWords + untranscribed.length && vouched <= limits.hardlyAny * speech) return "mismatch";
  const borne = stored.verdict === "match" ? having("uncertain", stored.words).length : 0;
  const most = Math.max(2, borne, limits.manyDoubts * nWords);
  const differs = untranscribed.length || having("unspoken").length || result.hasMoves;
  return differs || having("uncertain").length > most ? "partial" : "match";
}

/**
 * The words at `indices` are about to leave the text, but their sound stays, and is untranscribed from now on. What is
 * too short for that waits in `result.scraps`, since a line may be removed a word at a time.
 */
function leaveSpeech(edit, indices) {
  const { result } = edit;
  const leaving = new Set(indices);
  const staying = result.words.filter((word, k) => isTimed(word) && !leaving.has(k));
  const isCovered = (start, end) => staying.some((word) => word.start < end && word.end > start);
  const timed = indices.map((index) => result.words[index]).filter(isTimed).sort(byTime);
  for (const { start, end, text, status } of timed) {
    if (isCovered((start + end) / 2, (start + end) / 2)) continue; // by another voice
    const isSure = status === "aligned";
    const pieces = [{ start, end, text: isSure ? text : "", share: (end - start) / (isSure ? SHORTEST_HEARD_S : SHORTEST_UNHEARD_S) }];
    for (const list of ["scraps", "untranscribed"]) {
      for (const [at, part] of [...result[list].entries()].reverse()) {
        const gap = [Math.min(part.end, end), Math.max(part.start, start)];
        const isStale = list === "scraps" && isCovered(part.start, part.end);
        if (part.kind || isStale || gap[1] - gap[0] >= SAME_STRETCH_S || isCovered(...gap)) continue;
        pieces.push({ share: Infinity, ...part });
        edit.splice(list, at, 1, []);
      }
    }
    pieces.sort(byTime);
    const said = pieces.map((piece) => piece.text).filter(Boolean).reduce((a, b) => a + (a && gapBetween(a, b)) + b, "");
    const whole = { start: pieces[0].start, end: Math.max(...pieces.map((piece) => piece.end)), text: said };
    const share = pieces.reduce((sum, piece) => sum + piece.share, 0);
    if (roundMs(share) <= 1) edit.splice("scraps", 0, 0, [{ ...whole, share }]);
    else edit.splice("untranscribed", bisect(result.untranscribed, (part) => part.start > whole.start), 0, [whole]);
  }
}
