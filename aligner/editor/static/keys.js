/** Each key's command. A button names its command in `data-do`. Shift gives a command its second form. */
const KEYS = {
  " ": "play", Enter: "hear", ArrowRight: "next", ArrowLeft: "previous", ArrowDown: "nextLine", ArrowUp: "previousLine",
  n: "nextDoubt", p: "previousDoubt", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", v: "spectrogram", x: "speed",
  a: "accept", e: "correct", F2: "correct", i: "add", Insert: "add", Delete: "remove", Backspace: "remove",
  u: "spoken", r: "realign", s: "startEarlier", d: "startLater", f: "endEarlier", g: "endLater", l: "linked",
  h: "takeHeard", m: "finish", t: "nextTab", o: "chooseLine", w: "nameSpeaker", c: "splitCue", b: "breakRow",
  j: "joinCues", q: "nextFault", k: "strike", ...Object.fromEntries([..."123456789"].map((digit) => [digit, `speaker${digit}`])),
  "/": "find", "?": "help", Escape: "escape",
};
const CONTROL_KEYS = { z: "undo", y: "redo", s: "save", f: "find", h: "replace", e: "files" };
const WHILE_TYPING = ["save", "find", "replace", "files"]; // in a field, undo and redo are the field's own
const SLIDER_STEPS_S = {
  ArrowRight: 5, ArrowUp: 5, PageUp: 60, End: Infinity,
  ArrowLeft: -5, ArrowDown: -5, PageDown: -60, Home: -Infinity,
};

/** A layout with no Latin letters, such as Russian or Greek, gets those that its keys have on an American one. */
function keyOf({ key, code, shiftKey }) {
  const own = [...key].length === 1 ? key.toLowerCase() : key;
  if (own in KEYS || /^[a-z]$/.test(own)) return own;
  if (code === "Slash") return shiftKey ? "?" : "/";
  const letter = /^(?:Key|Digit)([A-Z1-9])$/.exec(code)?.[1].toLowerCase();
  return letter ?? own;
}

/** `run` takes a command's name, and whether Shift is down. */
function listenToCommands(review, run) {
  document.addEventListener("keydown", (event) => {
    const { target } = event;
    const key = keyOf(event);
    const withControl = event.ctrlKey || event.metaKey;
    const command = (withControl ? CONTROL_KEYS : KEYS)[key];
    if (event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
    if (target instanceof HTMLInputElement && command !== "escape" && !(withControl && WHILE_TYPING.includes(command))) return;
    if (target.closest?.("button, a") && (key === " " || key === "Enter")) return;
    if (target === review.overview.canvas && key in SLIDER_STEPS_S) review.seek(review.player.time + SLIDER_STEPS_S[key]);
    else if (command) run(command, event.shiftKey);
    else return;
    event.preventDefault();
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-do]");
    if (!button) return;
    // After a click with the mouse, Space should play, and not press this button again.
    if (event.detail) button.blur();
    run(button.dataset.do, event.shiftKey);
  });
}
