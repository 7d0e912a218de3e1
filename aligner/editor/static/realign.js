// Aligning words again: what the model is asked, and how its answer gives way to what a person has decided.

const CONTEXT_WORDS = 3;
const LINE_WORDS = 25; // on each side of a chosen word
const SAME_S = 0.02; // a word that the model moves by less is left as it is

/** Whether a word is said, whatever the model finds in a short stretch. A person may have typed it. */
function isKnownSpoken(result, index) {
  const word = result.words[index];
  return isTimed(word) && (word.edited === true || word.status === "aligned" || result.isRemark(index));
}

/** The indices of the words to time (`own`), the same with the words that run into them (`asked`), and their sound. */
function stretchAround(result, chosen) {
  const { words } = result;
  const track = result.trackOfWord(chosen[0]);
  let [first, last] = [chosen[0], chosen.at(-1)];
  if (first === last) {
    const line = result.lines[result.lineOf(first)];
    first = Math.max(result.wordFrom(line.char_start), first - LINE_WORDS);
    last = Math.min(result.wordFrom(line.char_end) - 1, last + LINE_WORDS);
  }
  const said = Array.from({ length: last - first + 1 }, (_, k) => first + k)
    .filter((index) => words[index].status !== "note" && result.trackOfWord(index) === track);
  const own = result.passageOf(said, chosen[0]).filter((index) => isTimed(words[index]) || looseSides(words[index]).length);
  if (!own.length) return { own };
  const asked = [...own];
  const [start, end] = [-1, 1].map((direction) => {
    const [near, far] = direction < 0 ? ["start", "end"] : ["end", "start"];
    for (let n = 0; ; n++) {
      const outermost = asked.at(direction < 0 ? 0 : -1);
      const next = result.neighbour(outermost, direction);
      const wall = words[next]?.[far] ?? (direction < 0 ? 0 : result.duration);
      // A word that has no time, or a doubtful one, may be anywhere in the gap. A remark has no gap to bound it.
      const reach = words[outermost].status === "aligned" || result.isRemark(outermost) ? 1 : 60;
      const from = words[outermost][near] ?? words[result.neighbour(outermost, -direction)]?.[near] ?? wall;
      const gap = (wall - from) * direction;
      if (next < 0 || n === CONTEXT_WORDS || gap > 0.5) {
        return isTimed(words[outermost]) ? from + direction * Math.min(gap, reach) : wall;
      }
      if (direction < 0) asked.unshift(next);
      else asked.push(next);
    }
  });
  return { own, asked, start, end };
}

/** Gives a stretch's words the `answers` of the model, which has one for each word that was asked. */
function applyTimes(edit, stretch, answers) {
  const { result } = edit;
  const { asked, own } = stretch;
  const plans = asked.map((index, k) => {
    const [word, found] = [result.words[index], answers[k]];
    const isOwn = own.includes(index);
    const isSame = !isTimed(found) ? isKnownSpoken(result, index)
      : isTimed(word) && SIDES.every((side) => Math.abs(word[side] - found[side]) < SAME_S);
    const { start, end } = isOwn && !isSame ? found : word;
    // A word that is said and was not found has to stay where it is.
    const loose = isTimed(found) || !isKnownSpoken(result, index) ? looseSides(word) : [];
    return { index, word, found, isOwn, loose, start, end, isMoved: isOwn && !isSame };
  });
  const timed = plans.filter(isTimed);
  for (const direction of [1, -1]) makeWay(direction > 0 ? timed : timed.toReversed(), direction);
  fitBetweenPins(plans);
  const changed = plans.map((plan) => [plan.index, planned(plan)]);
  setWords(edit, changed.filter(([index, word]) => JSON.stringify(word) !== JSON.stringify(result.words[index])));
}

/** A word that was to stay, but that a moved one runs into, is shortened; past its middle, it goes where it was found. */
function makeWay(plans, direction) {
  const [near, far] = direction > 0 ? SIDES : SIDES.toReversed();
  plans.forEach((plan, k) => {
    const edge = plans[k - 1]?.isMoved ? plans[k - 1][far] : NaN;
    if (plan.isMoved || !((edge - plan[near]) * direction > 0)) return;
    const isOverrun = (edge - (plan.start + plan.end) / 2) * direction > 0 && isTimed(plan.found);
    if (isOverrun) Object.assign(plan, { start: plan.found.start, end: plan.found.end, isMoved: true });
    else plan[near] = edge;
  });
}

/**
 * Puts back the edges that a person set, and keeps the others between them. Where that leaves a word no time, the
 * model and the person disagree, and all edges between those two stay as they were.
 */
function fitBetweenPins(plans) {
  const edges = plans.flatMap((plan) => SIDES.map((side) => ({ plan, side, isPin: isTimed(plan.word) && !plan.loose.includes(side) })));
  for (const { plan, side, isPin } of edges) if (isPin) plan[side] = plan.word[side];
  let [run, low] = [[], 0];
  for (const edge of [...edges, undefined]) {
    if (edge && !edge.isPin) {
      run.push(edge);
      continue;
    }
    const high = edge ? edge.plan[edge.side] : Infinity;
    for (const { plan, side } of run) if (plan[side] !== null) low = plan[side] = clamp(plan[side], low, high);
    const isSqueezed = ({ plan, side }) => {
      const other = side === "start" ? "end" : "start";
      return plan[side] !== null && plan[other] !== null && roundMs(plan.end - plan.start) < SHORTEST_WORD_S && plan[side] !== plan.word[side];
    };
    if (run.some(isSqueezed)) for (const { plan, side } of run) Object.assign(plan, { [side]: plan.word[side], isRefused: true });
    [run, low] = [[], high];
  }
}

/** The word as its plan has it. It is the model's work, so it is no more `edited` than it was. */
function planned({ word, found, isOwn, isMoved, isRefused, loose, start, end }) {
  let next = word;
  if (start === null) {
    if (isTimed(word)) next = unspoken(word);
  } else {
    const isJudged = word.edited && (word.confidence === 1 || !loose.length);
    const isTaken = isTimed(found) && !isRefused && (isOwn || isMoved);
    if (isTaken && !isJudged && (isMoved || found.status !== word.status || isGuess(word))) {
      next = { ...withoutHeard(word), status: found.status, confidence: found.confidence };
    }
    const isRetimed = start !== word.start || end !== word.end;
    if (found.phones && (isOwn || isMoved) && ((isTaken && isMoved && isRetimed) || !phonesOf(word).length)) {
      next = { ...withoutPhones(next), phones: scaledPhones(found, start, end), ...(found.guessed && { guessed: true }) };
    }
    if (isRetimed || next.phones !== word.phones) next = retimed(next, start, end);
  }
  if (next === word) return word;
  const { edited, _loose, ...rest } = next;
  return word.edited ? { ...rest, edited, _loose: looseSides(word) } : rest;
}

/** The phones that were found for a word, stretched over `start` to `end` if some would otherwise lie outside. */
function scaledPhones(found, start, end) {
  if (found.phones.slice(1).every((phone) => start < phone.start && phone.start < end)) return found.phones;
  const scaled = (time) => roundMs(start + ((time - found.start) * (end - start)) / (found.end - found.start));
  return found.phones.map((phone) => ({ ...phone, start: scaled(phone.start), end: scaled(phone.end) }));
}
