const form = document.getElementById("drop");
const [progress, results, total, named, rows, more] = ["progress", "results", "total", "named", "rows", "more"]
  .map((id) => document.getElementById(id));
const PAGE = 200;
const NO_ANSWER = "The server does not answer; is align serve still running?";
let [limit, latest] = [PAGE, 0];

function say(text, failed = false) {
  Object.assign(progress, { textContent: text, className: failed ? "failed" : "" });
}

/** The answer's JSON, or undefined after showing why there is none. */
async function ask(url, options) {
  try {
    const response = await fetch(url, options);
    const body = await response.json();
    if (progress.textContent === NO_ANSWER) say("");
    return response.ok ? body : say(body.error.message, true);
  } catch {
    return say(NO_ANSWER, true);
  }
}

function rowOf(result) {
  const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const counts = ["uncertain", "unspoken", "untranscribed", "edited"].filter((key) => result[key]);
  const seconds = Math.round(result.duration_s);
  const length = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  const share = result.doubt && !result.error ? ` · ${Math.ceil(100 * result.doubt)}% in doubt` : "";
  const row = result.error ? make("div", "") : Object.assign(make("a", ""), { href: result.page });
  row.append(
    make("b", result.name),
    make("span", result.verdict + share, result.verdict),
    Object.assign(make("small", result.error || result.text), { dir: directionOf(result.error || result.text) }),
    make("small", result.error ? "" : [...counts.map((key) => `${result[key]} ${key}`), length].join(" · ")),
  );
  const item = make("li", "");
  item.append(row);
  return item;
}

async function list() {
  const turn = ++latest;
  const found = await ask(`results?${new URLSearchParams({ named: named.value, limit })}`);
  if (!found || turn !== latest) return;
  results.hidden = !found.total && !named.value;
  total.textContent = found.total === 1 ? "1 result" : `${found.total.toLocaleString("en")} results, the most doubtful first`;
  rows.replaceChildren(...found.results.map(rowOf));
  more.hidden = found.total <= limit;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  if (button.disabled) return;
  const body = new FormData(form);
  if (!form.transcript.files.length) body.delete("transcript");
  button.disabled = true;
  say(`${body.has("transcript") ? "Aligning" : "Transcribing"} ${form.audio.files[0].name}…`);
  const added = await ask("results", { method: "POST", body });
  button.disabled = false;
  if (!added) return;
  form.reset();
  say("");
  location.assign(added.page);
});

/** The field that a file belongs in, by its extension or else its type; undefined if neither says. */
function fieldFor({ name, type }) {
  const suffix = name.slice(name.lastIndexOf(".")).toLowerCase();
  const named = [form.audio, form.transcript].find((field) => field.dataset.suffixes.split(" ").includes(suffix));
  return named ?? (/^(audio|video)\//.test(type) ? form.audio : type.startsWith("text/") ? form.transcript : undefined);
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const given = [...event.dataTransfer.files];
  // A file of no known kind is whichever is still lacking.
  const known = given.map(fieldFor);
  const hasRecording = known.includes(form.audio) || (given.length === 1 && form.audio.files.length > 0);
  const dropped = Map.groupBy(given, (_, k) => known[k] ?? (hasRecording ? form.transcript : form.audio));
  if ([...dropped.values()].some((files) => files.length > 1)) {
    return say("Drop one recording and one transcript. For many, use align batch.", true);
  }
  for (const [field, [file]] of dropped) {
    const own = new DataTransfer();
    own.items.add(file);
    field.files = own.files;
  }
  if (!form.audio.files.length) say("Now drop its recording.");
  else if (!form.transcript.files.length) say("Now drop its transcript, or press Align to transcribe it.");
  else form.requestSubmit();
});

named.addEventListener("input", list);
more.addEventListener("click", () => {
  limit += PAGE;
  list();
});
addEventListener("pageshow", list); // also on coming back from the editor
