// The form that takes a recording, its transcript and the options for aligning them.

import { find, make } from "./page.js";
import { upload } from "./upload.js";

const form = find("drop", HTMLFormElement);
const audio = find("audio", HTMLInputElement);
const transcript = find("transcript", HTMLInputElement);
const vocabulary = find("vocabulary", HTMLTextAreaElement);
const bar = find("bar", HTMLProgressElement);
const status = find("progress", HTMLElement);
/** @type {AbortController | undefined} */
let underWay;

/** @param {() => void} onadded Is told of a new result that is not opened at once. */
export function listenToDrops(onadded) {
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    const given = [...(event.dataTransfer?.files ?? [])];
    if (given.length && !underWay) take(given);
  });
  addEventListener("beforeunload", (event) => underWay && event.preventDefault());
  form.addEventListener("change", showWhatApplies);
  form.addEventListener("reset", () => {
    say("");
    setTimeout(showWhatApplies);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!underWay) align(onadded);
  });
  find("cancel", HTMLButtonElement).addEventListener("click", () => underWay?.abort());
  showWhatApplies();
}

/**
 * @param {string} text
 * @param {boolean} failed
 */
function say(text, failed = false) {
  Object.assign(status, { textContent: text, className: failed ? "failed" : "" });
}

/** A field that is disabled is not sent. */
function showWhatApplies() {
  vocabulary.disabled = Boolean(transcript.value);
  find("num_speakers", HTMLInputElement).disabled = !find("diarize", HTMLInputElement).checked;
  find("dictionary", HTMLInputElement).disabled = !find("phones", HTMLInputElement).checked;
  find("align", HTMLButtonElement).textContent = audio.value && !transcript.value ? "Transcribe" : "Align";
}

/**
 * The field that a file belongs in, by its extension or else its type; undefined if neither says.
 * @param {File} file
 */
function fieldFor({ name, type }) {
  const suffix = name.slice(name.lastIndexOf(".")).toLowerCase();
  const named = [audio, transcript].find((field) => field.dataset.suffixes?.split(" ").includes(suffix));
  if (named) return named;
  if (/^(audio|video)\//.test(type)) return audio;
  return type.startsWith("text/") ? transcript : undefined;
}

/** @param {File[]} given */
function take(given) {
  find("adding", HTMLDetailsElement).open = true;
  form.scrollIntoView({ block: "nearest" });
  // A file of no known kind is whichever is still lacking.
  const known = given.map(fieldFor);
  const hasRecording = known.includes(audio) || (given.length === 1 && audio.value);
  const dropped = Map.groupBy(given, (_, k) => known[k] ?? (hasRecording ? transcript : audio));
  if ([...dropped.values()].some((files) => files.length > 1)) {
    return say("Drop one recording and one transcript. For many, use align batch.", true);
  }
  for (const [field, files] of dropped) {
    const own = new DataTransfer();
    for (const file of files) own.items.add(file);
    field.files = own.files;
  }
  showWhatApplies();
  if (!audio.value) return say("Now drop its recording.");
  if (!transcript.value) return say("Now drop its transcript, or press Transcribe.");
  return form.requestSubmit();
}

function filledIn() {
  const body = new FormData(form);
  if (!transcript.value) body.delete("transcript");
  if (!vocabulary.disabled && vocabulary.value.trim())
    body.set("vocabulary", new File([vocabulary.value], "vocabulary.txt"));
  return body;
}

/** @param {AbortController | undefined} controller */
function setUnderWay(controller) {
  underWay = controller;
  find("fields", HTMLFieldSetElement).disabled = Boolean(controller);
  find("working", HTMLElement).hidden = !controller;
}

/** @param {() => void} onadded */
async function align(onadded) {
  const body = filledIn();
  const name = audio.files?.[0]?.name;
  const doing = transcript.value ? "aligning" : "transcribing";
  const report = (/** @type {string} */ stage, /** @type {number | undefined} */ share) => {
    const text = `${name}: ${stage.toLowerCase() || doing}…`;
    if (status.textContent !== text) say(text);
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
  };
  const controller = new AbortController();
  setUnderWay(controller);
  report("Uploading", undefined);
  find("working", HTMLElement).scrollIntoView({ block: "nearest" });
  const outcome = await upload(body, report, controller.signal).catch((/** @type {Error} */ error) => error);
  setUnderWay(undefined);
  if (outcome instanceof Error) return say(outcome.message, true);
  if (!outcome) return say("Cancelled.");
  audio.value = "";
  transcript.value = "";
  showWhatApplies();
  say("");
  if (!outcome.warnings.length) return location.assign(outcome.page);
  onadded();
  const warnings = outcome.warnings.map((warning) => make("span", { className: "partial" }, warning));
  return status.replaceChildren(...warnings, make("a", { href: outcome.page }, "Open the result"));
}
