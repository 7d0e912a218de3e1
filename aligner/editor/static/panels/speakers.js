// The tab in which words are given to speakers.

import { giveWords, renameEverywhere, speakerNamed, speakersOf } from "../edits/speakers.js";
import { chosenWords, commandButton } from "./tabs.js";

/** @import { Tab } from "./tabs.js" */

const N_KEYS = 9;
const N_COLOURS = 6;

/**
 * @param {Editor} editor
 * @returns {Tab}
 */
export function speakersTab(editor) {
  const { result, review, field } = editor;
  // A speaker keeps their key while the page is open, though an edit may change who speaks first.
  /** @type {string[]} */
  let names = [];
  /** @type {Line[] | undefined} */
  let listed;

  /** @param {string} name */
  const lookOf = (name) => `voice voice-${names.indexOf(name) % N_COLOURS}`;

  function list() {
    if (listed === result.lines) return names;
    listed = result.lines;
    const now = speakersOf(result);
    const fresh = now.filter((name) => !names.includes(name));
    names = [...names.flatMap((name) => (now.includes(name) ? name : (fresh.shift() ?? []))), ...fresh];
    const buttons = names.slice(0, N_KEYS).map((name, k) => {
      const label = [element("kbd", {}, String(k + 1)), element("bdi", {}, name)];
      const button = commandButton(`speaker${k + 1}`, `Give the chosen words to this speaker (${k + 1})`, ...label);
      button.className = lookOf(name);
      return button;
    });
    byId("speakers").replaceChildren(...buttons);
    byId("names").replaceChildren(...names.map((value) => element("option", { value })));
    return names;
  }

  /** @param {string} name */
  function give(name) {
    const range = chosenWords(editor);
    if (!range) return false;
    return editor.give({ name, work: (edit) => giveWords(edit, range, name) });
  }

  /**
   * @param {string} old
   * @param {string} name
   */
  function rename(old, name) {
    const range = chosenWords(editor);
    const label = `${list().includes(name) ? "Merged with" : "Renamed to"} ${isolated(name)}`;
    return editor.change(label, (edit) => {
      renameEverywhere(edit, old, name);
      return range;
    });
  }

  /** @type {Record<string, Command>} */
  const edits = {
    nameSpeaker(renames) {
      if (renames) return edits.renameSpeaker(false);
      if (!chosenWords(editor)) return;
      list();
      field.open({ command: "nameSpeaker", list: "names" }, "Said by", "", (typed) => {
        const name = speakerNamed(result, typed);
        return !name || give(name);
      });
    },
    renameSpeaker() {
      const old = editor.words[0]?.speaker;
      if (!old) return review.say("Choose a word of the speaker first.");
      list();
      field.open({ command: "renameSpeaker", list: "names" }, "Rename or merge", old, (typed) => {
        const known = speakerNamed(result, typed);
        const name = known === old ? typed.replace(/\s*[:：]$/u, "") : known;
        return !name || name === old || rename(old, name);
      });
    },
  };
  for (let key = 1; key <= N_KEYS; key++) {
    edits[`speaker${key}`] = () => {
      const name = list()[key - 1];
      if (name) give(name);
      else review.say(`There is no speaker ${key}; W adds one.`);
    };
  }

  return {
    edits,
    able: () => ({ giveWords: editor.words.length, renameSpeaker: editor.words[0]?.speaker }),
    arrange(outline) {
      list();
      for (const paragraph of outline.paragraphs) {
        const [first] = paragraph.items;
        if (!first?.speaker) continue;
        paragraph.look = lookOf(first.speaker);
        if (first.kind !== "note") paragraph.speaker = first.speaker;
      }
    },
    draw() {
      const own = new Set(editor.words.map((item) => item.speaker));
      list();
      for (const [k, button] of [...byId("speakers").children].entries()) {
        button.ariaPressed = String(own.size === 1 && own.has(names[k]));
      }
    },
  };
}
