// The limits of the subtitles, as `align convert` takes them. They are a house's rule, so the browser keeps them.

/** @import { Layout } from "../formats/formats.js" */

const STORED_AS = "aligner-limits";
/** Each field's name, and that of the server's option. */
const OPTIONS = { maxChars: "max_chars", maxRows: "max_lines", maxSeconds: "max_seconds", fps: "fps" };

export class Limits {
  /** @param {() => void} onchange */
  constructor(onchange) {
    this.inputs = [...byId("limits").querySelectorAll("input")];
    try {
      const stored = JSON.parse(localStorage.getItem(STORED_AS) ?? "{}");
      for (const input of this.inputs) input.value = stored[input.name] ?? "";
    } catch {
      // A browser may forbid storage.
    }
    this.values = this.read();
    byId("limits").addEventListener("change", () => {
      for (const input of this.inputs) input.reportValidity();
      this.values = this.read();
      onchange();
      try {
        localStorage.setItem(STORED_AS, JSON.stringify(this.values));
      } catch {
        // As above.
      }
    });
  }

  /** @returns {Partial<Record<keyof typeof OPTIONS, number>>} */
  read() {
    const given = this.inputs.filter((input) => input.value && input.validity.valid);
    return Object.fromEntries(given.map((input) => [input.name, input.valueAsNumber]));
  }

  /** The limits that are set, for the end of a query. */
  get query() {
    const given = Object.entries(this.values);
    return given.map(([name, value]) => `&${OPTIONS[/** @type {keyof typeof OPTIONS} */ (name)]}=${value}`).join("");
  }

  /**
   * The usual length of a row depends on the language.
   * @param {Layout} layout
   */
  showDefaults({ maxChars }) {
    if (!this.values.maxChars) this.inputs[0].placeholder = String(maxChars);
  }
}
