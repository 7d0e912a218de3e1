/** What the page asks of `align serve`. `links` has the address of each thing. */
class Server {
  static CONTEXT_WORDS = 3;
  static LINE_WORDS = 25; // on each side of a chosen word
  static SAME_S = 0.02; // a word that the model moves by less is left as it is

  constructor(links) {
    this.links = links;
    this.onback = () => {};
  }

  async fetch(link, options = {}, query = "") {
    const response = await fetch(this.links[link] + query, options).catch(() => {
      this.isAway = true;
      throw new Refusal("The server does not answer; is align serve still running?", { cause: "no answer" });
    });
    if (this.isAway) {
      this.isAway = false;
      withdraw("no answer");
      this.onback();
    }
    if (response.ok || response.status === 412) return response;
    const body = await response.json().catch(() => ({}));
    throw new Refusal(body.error?.message ?? `The server answered ${response.status}.`);
  }

  /** Holds other edits back while `ask` runs. Gives its answer, or undefined after showing why there is none. */
  async wait(editor, message, ask) {
    if (editor.waiting) return undefined;
    editor.waiting = true;
    editor.review.say(message);
    try {
      const answer = await ask();
      withdraw(message);
      return answer;
    } catch (error) {
      editor.review.say("");
      warn(error.message, error.cause ?? message);
      return undefined;
    } finally {
      editor.waiting = false;
    }
  }

  async save(json, replacing) {
    const headers = { "Content-Type": "application/json", "If-Match": `"${replacing}"` };
    const response = await this.fetch("result", { method: "PUT", headers, body: json });
    return { conflict: !response.ok, version: response.headers.get("ETag").replace(/^W\/|"/g, "") };
  }

  /** Has the model time the chosen words again, or the line of a single one. */
  async realign(editor) {
    const { result, review } = editor;
    const stretch = stretchAround(result, editor.words.filter((item) => item.kind !== "note").map((item) => item.at));
    const { asked, own, start, end } = stretch;
    const line = result.lines[result.lineOf(own[0])];
    const words = asked.map((index) => result.words[index].text);
    const phones = review.wave.hasPhones;
    const body = JSON.stringify({ start, end, words, phones, speaker: line.speaker, language: line.language });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const found = await this.wait(editor, "Aligning…", async () => (await this.fetch("stretch", options)).json());
    if (!found) return;
    const changed = editor.change("Aligned again", (edit) => {
      applyTimes(edit, own, own.map((index) => found.words[asked.indexOf(index)]));
      return [own[0], own.at(-1)];
    });
    if (!changed) review.say("The model finds the same times.");
  }
}

/** The indices of the words to time (`own`), the same with the words that run into them (`asked`), and their sound. */
function stretchAround(result, chosen) {
  const { words } = result;
  const track = result.trackOfWord(chosen[0]);
  let [first, last] = [chosen[0], chosen.at(-1)];
  if (first === last) {
    const line = result.lines[result.lineOf(first)];
    first = Math.max(result.wordFrom(line.char_start), first - Server.LINE_WORDS);
    last = Math.min(result.wordFrom(line.char_end) - 1, last + Server.LINE_WORDS);
  }
  const said = Array.from({ length: last - first + 1 }, (_, k) => first + k)
    .filter((index) => words[index].status !== "note" && result.trackOfWord(index) === track);
  const own = result.passageOf(said, chosen[0]);
  const asked = [...own];
  const [start, end] = [-1, 1].map((direction) => {
    const [near, far] = direction < 0 ? ["start", "end"] : ["end", "start"];
    for (let n = 0; ; n++) {
      const outermost = asked.at(direction < 0 ? 0 : -1);
      const next = result.neighbour(outermost, direction);
      const wall = words[next]?.[far] ?? (direction < 0 ? 0 : result.duration);
      // A word that has no time, or a doubtful one, may be anywhere in the gap.
      const reach = words[outermost].status === "aligned" ? 1 : 60;
      const from = words[outermost][near] ?? words[result.neighbour(outermost, -direction)]?.[near] ?? wall;
      const gap = (wall - from) * direction;
      if (next < 0 || n === Server.CONTEXT_WORDS || gap > 0.5) {
        return isTimed(words[outermost]) ? from + direction * Math.min(gap, reach) : wall;
      }
      if (direction < 0) asked.unshift(next);
      else asked.push(next);
    }
  });
  return { own, asked, start, end };
}

/** Gives the words at `indices` what the model `found` for them. A neighbour that is in the way is shortened. */
function applyTimes(edit, indices, found) {
  const { result } = edit;
  const [before, after] = [result.neighbour(indices[0], -1), result.neighbour(indices.at(-1), 1)];
  const [left, right] = [result.words[before], result.words[after]];
  const low = left ? roundMs((left.start + left.end) / 2) : 0;
  const high = right ? roundMs((right.start + right.end) / 2) : result.duration;
  const isSame = (word, { start, end, status, phones }) => word.status === status && (!phones || phonesOf(word).length)
    && (!isTimed(word) || Math.max(Math.abs(word.start - start), Math.abs(word.end - end)) < Server.SAME_S);
  const changed = new Map();
  indices.forEach((index, k) => {
    const word = result.words[index];
    if (isSame(word, found[k])) return;
    const [start, end] = [found[k].start, found[k].end].map((time) => clamp(time, low, high));
    const fits = isTimed(found[k]) && start < end;
    changed.set(index, fits ? retimed({ ...word, ...found[k] }, start, end) : unspoken(word));
  });
  setWords(edit, changed);
  for (const [index, word] of changed) {
    for (const direction of isTimed(word) ? [-1, 1] : []) {
      const at = result.neighbour(index, direction);
      const other = result.words[at];
      const [facing, edge] = direction < 0 ? [other?.end, word.start] : [other?.start, word.end];
      if (!((edge - facing) * direction > 0)) continue;
      const times = direction < 0 ? [Math.min(other.start, edge), edge] : [edge, Math.max(other.end, edge)];
      setWords(edit, [[at, retimed(other, ...times)]]);
    }
  }
}
