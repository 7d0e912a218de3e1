/** What the page asks of `align serve`. `links` has the address of each thing. */
class Server {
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
    if (editor.waiting) {
      warn("That was not done, since the server was still at work. Try again.", message);
      return undefined;
    }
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
    const { result, review, field } = editor;
    const stretch = stretchAround(result, editor.words.filter((item) => item.kind !== "note").map((item) => item.at));
    const { asked, own, start, end } = stretch;
    const kept = "What was set by hand or accepted stays.";
    if (!own.length) return review.say(kept);
    const line = result.lines[result.lineOf(own[0])];
    const words = asked.map((index) => result.words[index].text);
    const spoken = [...asked.keys()].filter((k) => isKnownSpoken(result, asked[k]));
    const phones = review.wave.hasPhones || Boolean(result.stored.made_with.pronunciations);
    const body = JSON.stringify({ start, end, words, spoken, phones, speaker: line.speaker, language: line.language });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const { words: before } = result;
    const found = await this.wait(editor, "Aligning…", async () => (await this.fetch("stretch", options)).json());
    if (!found) return undefined;
    if (result.words !== before) return review.say("Another tab changed the words meanwhile; align them again.");
    const { pending } = field;
    const hasPins = own.some((index) => looseSides(result.words[index]).length < 2);
    const changed = editor.change("Aligned again", (edit) => {
      applyTimes(edit, stretch, found.words);
      return [own[0], own.at(-1)];
    });
    if (changed) editor.resume(pending);
    return review.say(`${changed ? "Aligned again." : "The model finds no better times."} ${hasPins ? kept : ""}`.trim());
  }
}
