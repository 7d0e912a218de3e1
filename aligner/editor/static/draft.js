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

  /** `{journal, undone, downloaded}`. A browser may forbid storage, and then there is nothing. */
  read() {
    try {
      return parseExactly(localStorage.getItem(this.key) ?? "{}");
    } catch {
      return {};
    }
  }

  /** Says whether it worked. When the store is full, drafts with nothing unsaved give way. */
  write(draft) {
    for (const evict of [false, true]) {
      try {
        if (evict) this.removeOthers(Draft.PREFIX, ({ downloaded, journal }) => downloaded || !journal?.length);
        localStorage.setItem(this.key, JSON.stringify(draft));
        if (!draft.journal?.length && !draft.undone?.length) localStorage.removeItem(this.key);
        return true;
      } catch {
        continue;
      }
    }
    return false;
  }

  /** This draft has been saved in place or dropped. Other tabs are told, and load the file again. */
  end() {
    this.write({ superseded: true });
    return this.withOriginals("readwrite", (store, key) => store.delete(key));
  }

  /** The drafts for other contents of this file that have unsaved edits, each with its `version`. The rest go. */
  stale() {
    const prefix = `${Draft.PREFIX}${this.id}:`;
    try {
      this.removeOthers(prefix, ({ journal }) => !journal?.length);
      return this.others(prefix).map(([key, draft]) => ({ ...draft, version: key.slice(prefix.length) }));
    } catch {
      return [];
    }
  }

  others(prefix) {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix) && key !== this.key);
    return keys.map((key) => [key, parseExactly(localStorage.getItem(key))]);
  }

  removeOthers(prefix, test) {
    for (const [key] of this.others(prefix).filter(([, draft]) => test(draft))) {
      localStorage.removeItem(key);
      this.withOriginals("readwrite", (store) => store.delete(key));
    }
  }

  /** Keeps the result that the journal starts from, since the file may change. It is too large for localStorage. */
  keepOriginal(stored) {
    return this.withOriginals("readwrite", (store, key) => store.put(JSON.stringify(stored), key));
  }

  async original(version) {
    const json = await this.withOriginals("readonly", (store) => store.get(`${Draft.PREFIX}${this.id}:${version}`));
    return json && parseExactly(json);
  }

  /** Promises the result of the request that `ask` makes with the store and this key, or undefined if the browser refuses. */
  async withOriginals(mode, ask) {
    const { key } = this;
    try {
      this.database ??= new Promise((resolve, reject) => Object.assign(indexedDB.open("aligner"), {
        onupgradeneeded: ({ target }) => target.result.createObjectStore("originals"),
        onsuccess: ({ target }) => resolve(target.result),
        onerror: reject,
      }));
      const transaction = (await this.database).transaction("originals", mode);
      const request = ask(transaction.objectStore("originals"), key);
      await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }).commit());
      return request.result;
    } catch {
      return undefined;
    }
  }
}
