// What the browser holds: the editor's drafts, and the list's last order and filter. A browser may forbid storage.

const DRAFT = /^aligner:([0-9a-f]{16}):/;
const MOST_DRAFTS = 1000; // that an address has room for

/** The ids of the results that have unsaved edits. */
export function draftIds() {
  /** @type {Set<string>} */
  const ids = new Set();
  for (const key of tried(() => Object.keys(localStorage)) ?? []) {
    const id = DRAFT.exec(key)?.[1];
    if (id && tried(() => JSON.parse(localStorage.getItem(key) ?? "").journal.length)) ids.add(id);
  }
  return [...ids].slice(0, MOST_DRAFTS);
}

/** @param {string} folder */
export function lastView(folder) {
  return tried(() => localStorage.getItem(`aligner-list:${folder}`)) ?? "";
}

/**
 * @param {string} folder
 * @param {string} query
 */
export function keepView(folder, query) {
  tried(() => localStorage.setItem(`aligner-list:${folder}`, query));
}

/**
 * @template T
 * @param {() => T} act
 */
function tried(act) {
  try {
    return act();
  } catch {
    return undefined;
  }
}
