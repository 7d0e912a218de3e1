// Leaving with a file. Each holds the result as it is shown, saved or not.

import { textWithoutStruck } from "../edits/striking.js";

/** @import { Formats } from "../formats/formats.js" */
/** @import { Limits } from "./limits.js" */
/** @typedef {{name: string, label: string, file: string, subtitles?: boolean}} Offer */

const OFFLINE = [
  { name: "srt", label: "SubRip (SRT)", file: ".srt" },
  { name: "vtt", label: "WebVTT", file: ".vtt" },
  { name: "textgrid", label: "Praat TextGrid", file: ".TextGrid" },
];

export class Files {
  /**
   * @param {Editor} editor
   * @param {() => Formats} formats
   * @param {Limits} limits
   * @param {Server | undefined} server
   * @param {{saveAs: string, formats?: Offer[]}} data
   */
  constructor(editor, formats, limits, server, data) {
    this.editor = editor;
    this.formats = formats;
    this.limits = limits;
    this.server = server;
    this.stem = data.saveAs.replace(/(\.edited)?\.json$/, "");
    /** @type {Offer[]} */
    const offers = data.formats ?? OFFLINE.map((offer) => ({ ...offer, file: this.stem + offer.file }));
    const buttons = offers.map((offer) => {
      const parts = [element("b", {}, offer.label), element("small", {}, offer.file)];
      return element("button", { value: offer.name, onclick: () => this.download(offer) }, ...parts);
    });
    byId("formats").replaceChildren(...buttons);
    byId("more-formats").hidden = Boolean(data.formats);
  }

  /** @param {Offer} offer */
  async download(offer) {
    const { editor, server, limits } = this;
    const { current } = editor.steps;
    if (!server) {
      const format = /** @type {Parameters<Formats["write"]>[1]} */ (offer.name);
      return this.give(new Blob([this.formats().write(current, format, limits.values)]), offer.file);
    }
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: toJson(current) };
    const query = `&format=${encodeURIComponent(offer.name)}${offer.subtitles ? limits.query : ""}`;
    await server.wait(editor, "Writing the file…", async () => {
      const response = await server.fetch("download", request, query);
      this.give(await response.blob(), offer.file);
      const warnings = response.headers.get("X-Align-Warning")?.split(", ").map(decodeURIComponent);
      if (warnings) warn(warnings.join(". "));
    });
  }

  downloadText() {
    const name = `${this.stem}.cut.txt`;
    this.give(new Blob([textWithoutStruck(this.editor.result)], { type: "text/plain" }), name);
    this.editor.review.say(`Downloaded as ${name}, for align cut --text.`);
  }

  /**
   * @param {Blob} content
   * @param {string} name
   */
  give(content, name) {
    saveFile(content, name);
    this.editor.review.say(`Downloaded as ${name}.`);
  }
}
