/**
 * Undo and redo. A step is `{label, place, changes}`: what it is called, where it was made, and what Result.apply takes.
 * `journal` has the steps that lead from the file as it is stored to the present state.
 */
class Steps {
  constructor(result) {
    Object.assign(this, { result, done: [], undone: [], journal: [] });
  }

  /** Makes one step of all that `work` does through its argument, and returns what it returns. All or nothing. */
  record(label, place, work) {
    const { result } = this;
    const overlaps = result.countOverlaps();
    const [changes, inverses] = [[], []];
    const splice = (list, at, n, added, shift = 0) => {
      changes.push({ list, at, n, added, shift });
      inverses.unshift(result.apply(changes.at(-1)));
    };
    try {
      const outcome = work({ result, splice });
      if (result.countOverlaps() > overlaps) throw new Refusal("That would make one speaker's words overlap.");
      if (!changes.length) return outcome;
      const step = { label, place, changes };
      this.done.push({ label, place, changes: inverses, undoes: step });
      this.journal.push(step);
      this.undone = [];
      return outcome;
    } catch (error) {
      for (const change of inverses) result.apply(change);
      throw error;
    }
  }

  /** The result as it would be saved now. */
  get current() {
    return this.journal.length ? this.result.toStored() : this.result.stored;
  }

  /** The file now holds `json`. Undo still reaches back past that. */
  markSaved(json) {
    this.result.stored = parseExactly(json);
    this.journal = [];
  }

  undo() {
    return this.turn(this.done, this.undone);
  }

  redo() {
    return this.turn(this.undone, this.done);
  }

  /** Takes the last step of one stack, and puts its inverse on the other. */
  turn(from, to) {
    const step = from.pop();
    if (!step) return undefined;
    const { label, place, changes, undoes } = step;
    const taken = { label, place, changes };
    to.push({ label, place, changes: changes.map((change) => this.result.apply(change)).reverse(), undoes: taken });
    if (undoes && this.journal.at(-1) === undoes) this.journal.pop();
    else this.journal.push(taken);
    return step;
  }

  /** Goes to the state that another journal for the same file leads to. */
  replay(journal) {
    this.result.reset();
    Object.assign(this, { done: [], undone: [], journal: [] });
    for (const step of journal) this.turn([step], this.done);
  }
}

/**
 * Keeps a journal in the browser, so that edits outlive a reload, and other tabs with the same file follow them.
 * `id` tells files apart, and `version` their contents: a journal is only ever applied to what it was made from.
 */
class Draft {
  static PREFIX = "aligner:";

  constructor(id, version) {
    Object.assign(this, { id, version });
    this.onchange = () => {};
    addEventListener("storage", (event) => {
      if (event.key === this.key && event.newValue) this.onchange(parseExactly(event.newValue));
    });
  }

  get key() {
    return `${Draft.PREFIX}${this.id}:${this.version}`;
  }

  /** `{journal, downloaded}`. A browser may forbid storage, and then there is nothing. */
  read() {
    try {
      return parseExactly(localStorage.getItem(this.key) ?? "{}");
    } catch {
      return {};
    }
  }

  /** Says whether it worked. When the store is full, drafts that have been downloaded give way. */
  write(draft) {
    for (const evict of [false, true]) {
      try {
        if (evict) this.take((key) => JSON.parse(localStorage.getItem(key)).downloaded);
        localStorage.setItem(this.key, JSON.stringify(draft));
        if (!draft.journal?.length) localStorage.removeItem(this.key);
        return true;
      } catch {
        continue;
      }
    }
    return false;
  }

  /** The file has been saved in place. Other tabs are told, and load it again. */
  moveTo(version) {
    this.write({ superseded: true });
    this.version = version;
  }

  /** Removes the drafts for earlier contents of this file, and returns how many steps they had. */
  takeStale() {
    try {
      const stale = this.take((key) => key.startsWith(`${Draft.PREFIX}${this.id}:`));
      return stale.reduce((sum, { journal }) => sum + journal.length, 0);
    } catch {
      return 0;
    }
  }

  take(test) {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(Draft.PREFIX) && key !== this.key && test(key));
    const drafts = keys.map((key) => JSON.parse(localStorage.getItem(key)));
    for (const key of keys) localStorage.removeItem(key);
    return drafts;
  }
}
