const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** "rtl" or "ltr" as most of the words run, or "auto" with none. A browser goes by the first letter, often a label's. */
function directionOf(text) {
  const words = text.replace(/^[^:\n]{1,40}:\s(?=.*\p{L})/su, "").match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  if (!words.length) return "auto";
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

/** A user's text for use inside one of our sentences, which it would otherwise reorder if it runs from the right. */
function isolated(text) {
  return RIGHT_TO_LEFT.test(text) ? `${directionOf(text) === "rtl" ? "\u2067" : "\u2066"}${text}\u2069` : text;
}
