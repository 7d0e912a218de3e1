// The list of results. Its address holds the order, the filter and the place, so a reload or Back keeps them.

import { ask, find } from "./page.js";
import { itemOf } from "./row.js";
import { draftIds, keepView, lastView } from "./stored.js";

/**
 * @typedef {object} Found
 * @property {import("./row.js").Row[]} results
 * @property {number} total Of the results that the filter shows.
 * @property {number} offset
 * @property {number} limit
 * @property {number | null} at The index in `results` of the place that was asked for.
 * @property {Record<string, number>} counts For each value of `show`.
 * @property {string | null} first The address of the first result to review.
 * @property {number} unread Files that the server has yet to read.
 */

const FIELDS = ["order", "show", "named"];
const figure = (/** @type {number} */ number) => number.toLocaleString("en");

export class Results {
  /** @param {(text: string) => string} directionOf */
  constructor(directionOf) {
    this.directionOf = directionOf;
    this.form = find("view", HTMLFormElement);
    this.rows = find("rows", HTMLOListElement);
    this.folder = document.body.dataset.folder ?? "";
    /** `offset=N` or `at=NAME`. It stays encoded, since a file's name need not be UTF-8. */
    this.place = "";
    this.turn = 0;
    this.isNew = true;
  }

  listen() {
    addEventListener("pageshow", () => this.restore()); // also on coming back from the editor
    addEventListener("pagehide", () => history.replaceState({ scrollY }, ""));
    addEventListener("storage", ({ key }) => key?.startsWith("aligner:") && this.load());
    document.addEventListener("visibilitychange", () => document.hidden || this.isNew || this.load());
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", () => this.go(""));
    for (const id of ["earlier", "later"]) {
      const button = find(id, HTMLButtonElement);
      button.addEventListener("click", async () => {
        await this.go(`offset=${button.value}`);
        find("results", HTMLElement).scrollIntoView();
      });
    }
  }

  /** Takes up the view in the address, or else the last one of this folder. */
  async restore() {
    const query = location.search.slice(1) || lastView(this.folder);
    const given = new URLSearchParams(query);
    this.form.reset();
    for (const name of FIELDS) {
      const field = /** @type {HTMLInputElement} */ (this.form.elements.namedItem(name));
      field.value = given.get(name) ?? field.value;
    }
    const top = history.state?.scrollY;
    const found = await this.go(query.split("&").find((part) => /^(at|offset)=/.test(part)) ?? "");
    if (top !== undefined) {
      scrollTo(0, top);
    } else if (found && found.at !== null) {
      const item = this.rows.children[found.at];
      item?.scrollIntoView({ block: "center" });
      item?.querySelector("a")?.focus({ preventScroll: true });
    }
  }

  /** @param {string} place */
  go(place) {
    this.place = place;
    return this.load();
  }

  get query() {
    const values = new FormData(this.form);
    const view = new URLSearchParams(FIELDS.map((name) => [name, String(values.get(name) ?? "")]).filter(([, x]) => x));
    return [view, this.place].filter(Boolean).join("&");
  }

  /**
   * Shows what the server has, and asks again while that is still reading.
   * @returns {Promise<Found | undefined>} Nothing if it failed, or a later request took its place.
   */
  async load() {
    const turn = ++this.turn;
    const trouble = find("trouble", HTMLElement);
    /** @type {Found} */
    let found;
    try {
      found = await ask(`results?${this.query}&drafts=${draftIds()}`);
    } catch (error) {
      trouble.textContent = /** @type {Error} */ (error).message;
      return undefined;
    }
    if (turn !== this.turn) return undefined;
    trouble.textContent = "";
    this.draw(found);
    if (found.unread) return this.load();
    this.place = found.offset ? `offset=${found.offset}` : "";
    history.replaceState(history.state, "", `?${this.query}`);
    keepView(this.folder, this.query);
    return found;
  }

  /** @param {Found} found */
  draw(found) {
    const { all = 0, reviewed = 0 } = found.counts;
    const isEmpty = !all && !found.unread && !find("named", HTMLInputElement).value;
    find("results", HTMLElement).hidden = isEmpty;
    if (this.isNew && isEmpty) find("adding", HTMLDetailsElement).open = true;
    this.isNew = false;

    const reading = found.unread ? `; reading ${figure(found.unread)} more…` : "";
    find("total", HTMLElement).textContent = `${figure(reviewed)} of ${figure(all)} reviewed${reading}`;
    Object.assign(find("reviewed", HTMLProgressElement), { max: all || 1, value: reviewed });
    Object.assign(find("first", HTMLAnchorElement), { hidden: !found.first, href: found.first ?? "" });
    for (const [show, count] of Object.entries(found.counts)) {
      find(`count-${show}`, HTMLElement).textContent = figure(count);
    }

    const focused = this.rows.querySelector("a:focus")?.getAttribute("href");
    this.rows.replaceChildren(...found.results.map((row) => itemOf(row, this.directionOf)));
    const links = [...this.rows.querySelectorAll("a")];
    links.find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
    this.rows.hidden = !found.total;
    find("nothing", HTMLElement).hidden = found.total > 0 || found.unread > 0;
    this.drawPages(found);
  }

  /** @param {Found} found */
  drawPages({ offset, limit, total }) {
    const end = Math.min(offset + limit, total);
    find("pages", HTMLElement).hidden = total <= limit;
    find("shown", HTMLElement).textContent = `${figure(offset + 1)}–${figure(end)} of ${figure(total)}`;
    Object.assign(find("earlier", HTMLButtonElement), { value: offset - limit, disabled: !offset });
    Object.assign(find("later", HTMLButtonElement), { value: end, disabled: end === total });
  }
}
