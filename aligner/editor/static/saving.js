/** Keeps the edits: in the browser as they are made, and on request as a download or in the server's file. */
class Saving {
  /** `server` is null for a page that is a file. */
  constructor(data, editor, server) {
    Object.assign(this, { editor, server, name: data.saveAs, inPlace: data.inPlace, downloaded: false, kept: true });
    this.draft = new Draft(data.id, data.version);
    this.draft.onchange = (draft) => (draft.superseded ? location.reload() : this.load(draft));
    addEventListener("beforeunload", (event) => this.isUnsaved && !this.kept && event.preventDefault());
  }

  get isUnsaved() {
    return this.editor.steps.journal.length > 0 && !this.downloaded;
  }

  /** Takes up the edits that the browser holds from an earlier visit. */
  restore() {
    this.load(this.draft.read());
    const { length } = this.editor.steps.journal;
    if (length) this.editor.review.say(`${counted(length, "edit")} from your last visit ${length > 1 ? "are" : "is"} back.`);
    const lost = this.inPlace ? this.draft.takeStale() : 0;
    if (lost) warn(`The file has changed since your last visit, so ${counted(lost, "unsaved edit")} no longer fit it.`);
  }

  load({ journal = [], downloaded = false }) {
    this.downloaded = downloaded;
    this.editor.steps.replay(journal);
    this.editor.update();
    this.show();
  }

  keep(downloaded = false) {
    this.downloaded = downloaded;
    const wasKept = this.kept;
    this.kept = this.draft.write({ journal: this.editor.steps.journal, downloaded });
    if (wasKept && !this.kept) warn("This browser will not store your edits, so a reload would lose them. Save often.");
    this.show();
  }

  show() {
    byId("save").classList.toggle("primary", this.isUnsaved);
  }

  download() {
    const url = URL.createObjectURL(new Blob([toJson(this.editor.steps.current)], { type: "application/json" }));
    element("a", { href: url, download: this.name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
    if (!this.inPlace) this.keep(true);
    this.editor.review.say(`Downloaded as ${this.name}.`);
  }

  /** `replacing` is the version of the file that may be written over. */
  async save(replacing = this.draft.version) {
    const { editor, server } = this;
    if (!this.inPlace) return this.download();
    const json = toJson(editor.steps.current);
    const answer = await server.wait(editor, "Saving…", () => server.save(json, replacing));
    if (answer?.conflict) {
      this.theirs = answer.version;
      editor.review.say("Not saved.");
      byId("conflict").showModal();
    } else if (answer) {
      editor.steps.markSaved(json);
      this.draft.moveTo(answer.version);
      this.keep();
      editor.review.say("Saved.");
    }
  }

  overwrite() {
    this.save(this.theirs);
  }

  discard() {
    this.draft.write({});
    this.kept = true;
    location.reload();
  }
}

/** For trouble that must not vanish with the next click, as the status line does. */
function warn(text) {
  setText("warning-text", text);
  byId("warning").hidden = false;
}
