import { make } from "./page.js";

/**
 * @typedef {object} Row A result, as the server lists it.
 * @property {string} name
 * @property {string} page The address of its editor.
 * @property {string} verdict
 * @property {number} doubt
 * @property {number} duration_s
 * @property {number} uncertain
 * @property {number} unspoken
 * @property {number} untranscribed
 * @property {number} edited
 * @property {boolean} reviewed
 * @property {boolean} draft
 * @property {string} text
 * @property {string} error
 */

const COUNTED = /** @type {const} */ (["uncertain", "unspoken", "untranscribed", "edited"]);

/**
 * @param {Row} row
 * @param {(text: string) => string} directionOf
 */
export function itemOf(row, directionOf) {
  const seconds = Math.round(row.duration_s);
  const length = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  const counts = COUNTED.filter((key) => row[key]).map((key) => `${row[key]} ${key}`);
  const share = row.doubt && !row.error ? ` · ${Math.ceil(100 * row.doubt)}% in doubt` : "";
  const title = make("span", { className: "title" }, make("b", { title: row.name }, row.name));
  if (row.reviewed) title.append(make("span", { className: "tag reviewed" }, "✓ Reviewed"));
  if (row.draft) title.append(make("span", { className: "tag draft" }, "Unsaved edits"));
  const text = row.error || row.text;
  const cells = [
    title,
    make("small", { className: "text", dir: directionOf(text) }, text),
    make("span", { className: `verdict ${row.verdict}` }, row.verdict + share),
    make("small", { className: "counts" }, row.error ? "" : [...counts, length].join(" · ")),
  ];
  return make("li", {}, row.error ? make("div", {}, ...cells) : make("a", { href: row.page }, ...cells));
}
