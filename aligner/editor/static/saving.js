/** Keeps the edits: in the browser as they are made, and on request as a download or in the server's file. */
class Saving {
  /** `server` is null for a page that is a file. */
  constructor(data, editor, server) {
    Object.assign(this, { editor, server, name: data.saveAs, inPlace: data.inPlace, downloaded: false, kept: true });
    this.draft = new Draft(data.id, data.version);
    this.draft.onchange = (draft) => (draft.superseded ? this.reload() : this.load(draft));
    addEventListener("beforeunload", (event) => {
      const { field } = editor;
      const losesTyping = field.pending && !(this.isReloading && field.store());
      if (losesTyping || (this.isUnsaved && !this.kept)) event.preventDefault();
    });
  }

  reload() {
    this.isReloading = true;
    location.reload();
  }

  get isUnsaved() {
    return this.editor.steps.journal.length > 0 && !this.downloaded;
  }

  /** Takes up the edits that the browser holds from an earlier visit. */
  async restore() {
    const { editor, draft } = this;
    const { stored: pending } = editor.field;
    const stale = this.inPlace ? draft.stale() : [];
    this.load(draft.read(), stale.length ? undefined : pending);
    const { length } = editor.steps.journal;
    if (length) editor.review.say(`${counted(length, "edit")} from your last visit ${length > 1 ? "are" : "is"} back.`);
    if (!stale.length) return;
    editor.waiting = true;
    const originals = await Promise.all(stale.map(({ version }) => draft.original(version)));
    editor.waiting = false;
    const whole = originals.findIndex(Boolean);
    if (whole >= 0) return this.offer(stale[whole], originals[whole], pending);
    this.list(stale[0]);
    editor.resume(pending);
  }

  /** Shows edits to an earlier version of the file as they were left, and asks what is to become of them. */
  offer(stale, original, pending) {
    this.theirs = this.draft.version;
    this.draft.version = stale.version;
    this.editor.result.open(original);
    this.load(stale, pending);
    this.editor.review.say(`Your version, with ${counted(stale.journal.length, "unsaved edit")}; the file has changed since.`);
    byId("conflict").showModal();
  }

  /** Without the version that they were made to, edits can only be listed. They are kept until that is dismissed. */
  list({ journal, version }) {
    const changes = journal.flatMap((step) => step.changes).filter(({ list }) => list === "words");
    const words = changes.flatMap(({ added }) => added).filter((word) => word.edited);
    const spelt = words.map(({ text, start, end }) => (
      `“${isolated(text)}” ${start === null ? "with no time" : `${clock(start, 3)} to ${clock(end, 3)}`}`
    ));
    const edits = counted(journal.length, "unsaved edit");
    warn(`The file has changed, and this browser lacks the version that you made ${edits} to. ${[...new Set(spelt)].join(", ")}`);
    warn.ondismiss = () => new Draft(this.draft.id, version).end();
  }

  load({ journal = [], undone = [], downloaded = false }, pending = this.editor.field.pending) {
    this.downloaded = downloaded;
    this.editor.steps.replay(journal, undone);
    this.editor.update();
    this.editor.resume(pending);
    this.show();
  }

  keep(downloaded = false) {
    const { draft, editor: { steps, result } } = this;
    this.downloaded = downloaded;
    const wasKept = this.kept;
    this.kept = draft.write({ ...steps.draft, downloaded });
    if (wasKept && !this.kept) warn("This browser will not store your edits, so a reload would lose them. Save often.");
    if (this.inPlace && steps.journal.length && this.original !== result.stored) {
      this.original = result.stored;
      draft.keepOriginal(result.stored);
    }
    this.show();
  }

  show() {
    byId("save").classList.toggle("primary", this.isUnsaved);
  }

  download() {
    saveFile(new Blob([toJson(this.editor.steps.current)], { type: "application/json" }), this.name);
    if (!this.inPlace) this.keep(true);
    this.editor.review.say(`Downloaded as ${this.name}.`);
  }

  /** `replacing` is the version of the file that may be written over. Says whether all is saved. */
  async save(replacing = this.draft.version) {
    const { editor, server } = this;
    if (!this.inPlace) {
      this.download();
      return true;
    }
    const json = toJson(editor.steps.current);
    const answer = await server.wait(editor, "Saving…", () => server.save(json, replacing));
    if (answer?.conflict) {
      this.theirs = answer.version;
      editor.review.say("Not saved.");
      byId("conflict").showModal();
    } else if (answer) {
      editor.steps.markSaved(json);
      this.draft.end();
      this.draft.version = answer.version;
      this.keep();
      editor.review.say(editor.field.pending ? "Saved, but for what you have typed since." : "Saved.");
    } else if (!editor.waiting) {
      editor.review.say("Not saved.");
    }
    return answer?.conflict === false && !editor.field.pending;
  }

  overwrite() {
    this.save(this.theirs);
  }

  async discard() {
    this.editor.field.close();
    await this.draft.end();
    this.kept = true;
    this.reload();
  }
}

function saveFile(blob, name) {
  const url = URL.createObjectURL(blob);
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** For trouble that must not vanish with the next click, as the status line does. `withdraw` takes the same `cause`. */
function warn(text, cause = "") {
  setText("warning-text", text);
  Object.assign(byId("warning"), { hidden: false }).dataset.cause = cause;
  warn.ondismiss = undefined;
}

/** Takes the warning away if it has this cause, which is over. */
function withdraw(cause) {
  if (byId("warning").dataset.cause === cause) byId("warning").hidden = true;
}

function dismissWarning() {
  byId("warning").hidden = true;
  warn.ondismiss?.();
}
