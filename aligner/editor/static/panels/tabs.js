// The tabs over the row of tools. Each is one job, with commands of its own.

/**
 * @typedef {object} Tab
 * @property {Record<string, Command>} [edits] commands that need typed text applied first
 * @property {Record<string, Command>} [looks] commands that change nothing
 * @property {Record<string, string>} [instead] which of its commands a common key means while it is shown
 * @property {() => Record<string, unknown>} [able] which of its buttons can be pressed
 * @property {(outline: Outline) => void} [arrange] puts the text into paragraphs of its own
 * @property {(shown: boolean) => void} [toggle]
 * @property {() => void} [draw] called for each frame
 * @property {(view: Waveform) => void} [overlay] draws over the sound
 */

const STORED_AS = "aligner-tab";

export class Tabs {
  /**
   * @param {Editor} editor
   * @param {Record<string, Tab>} tabs by the name that `data-tab` gives to their elements
   */
  constructor(editor, tabs) {
    this.editor = editor;
    this.tabs = tabs;
    this.name = Object.keys(tabs)[0];
  }

  get shown() {
    return this.tabs[this.name];
  }

  /** @param {string} name */
  show(name) {
    if (name === this.name) return;
    const old = this.shown;
    this.name = name;
    document.body.dataset.shown = name;
    for (const part of document.querySelectorAll("[data-tab]")) {
      const isOwn = part.getAttribute("data-tab") === name;
      if (part.role === "tab") part.ariaSelected = String(isOwn);
      else part.toggleAttribute("hidden", !isOwn);
    }
    old.toggle?.(false);
    if (old.arrange || this.shown.arrange) this.editor.rearrange();
    this.shown.toggle?.(true);
    this.editor.review.redraw();
    try {
      sessionStorage.setItem(STORED_AS, name);
    } catch {
      // A browser may forbid storage.
    }
  }

  /** Shows the tab that was last used, so that it outlives a reload and holds for the next result. */
  restore() {
    let name = null;
    try {
      name = sessionStorage.getItem(STORED_AS);
    } catch {
      // As above.
    }
    if (name && Object.hasOwn(this.tabs, name)) this.show(name);
  }

  /** @param {number} direction */
  step(direction) {
    const names = Object.keys(this.tabs);
    this.show(names[(names.indexOf(this.name) + direction + names.length) % names.length]);
  }

  /**
   * All the tabs' commands of one kind. Each brings up its tab, and `show:NAME` does only that.
   * @param {"edits" | "looks"} kind
   */
  commands(kind) {
    /** @type {Record<string, Command>} */
    const all = {};
    for (const [name, tab] of Object.entries(this.tabs)) {
      if (kind === "looks") all[`show:${name}`] = () => this.show(name);
      for (const [command, run] of Object.entries(tab[kind] ?? {})) {
        all[command] = (withShift) => {
          this.show(name);
          run(withShift);
        };
      }
    }
    return all;
  }
}

/**
 * The chosen words. With none, the status line asks for one.
 * @param {Editor} editor
 * @returns {WordRange | undefined}
 */
export function chosenWords({ words, review }) {
  if (words.length) return [words[0].at, words[words.length - 1].at];
  review.say("Choose a word first.");
  return undefined;
}

/**
 * A button that runs a command, as those of the page's own markup do.
 * @param {string} command
 * @param {string} title
 * @param {(Node | string)[]} children
 */
export function commandButton(command, title, ...children) {
  const button = element("button", { title }, ...children);
  button.dataset.do = command;
  return button;
}
