// The page's states: empty, waiting, writing, and then checked or editing.

import * as api from "./api.js";
import { cardView, cut, draftView, element, flagView, overlap, sourceView } from "./marks.js";

const PAUSE_MS = 500; // After this pause in typing, the draft is checked again.

const $ = (id) => document.getElementById(id);
const state = () => document.body.dataset.state;
const enter = (name) => (document.body.dataset.state = name);
const say = (words) => ($("status").textContent = words);
const key = () => $("key").value.trim();

let kinds = []; // the kinds of flag, gravest first, as the server lists them
let draft = null; // a reply of /v1/summarize, with the writer's edits and their checks
let guarded = []; // the number guard's flags and their sentences, kept since no check finds them again
let request = new AbortController();
let typing; // the timer that checks the draft after a pause in typing
let isEdited = false;
let guardIsKnown = false; // While this is false, the model's own setting holds.
let hasControls = true; // This is assumed until the model's card has been fetched.

function fail(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
  if (error) $("error").scrollIntoView({ block: "nearest" });
}

function newRequest() {
  clearTimeout(typing);
  request.abort();
  fail(null);
  return (request = new AbortController()).signal;
}

async function write(input) {
  if (isEdited && !confirm("Replace the draft that you have edited?")) return;
  const signal = newRequest();
  if (!guardIsKnown) await showModelsOptions(); // Perhaps no replica was ready before.
  const options = {
    contradictions: $("contradictions").checked,
    ...(guardIsKnown && { guard: $("guard").checked }),
    ...($("grade").value && hasControls && { grade: $("grade").valueAsNumber }),
    ...($("words").value && { [hasControls ? "words" : "max_words"]: $("words").valueAsNumber }),
  };
  for (const id of ["draft", "notes", "source-grade", "draft-grade"]) $(id).replaceChildren();
  $("progress").removeAttribute("value");
  enter("waiting");
  $("draft-title").focus();
  say(input instanceof File ? `Reading ${input.name}…` : "Waiting for the model…");
  try {
    for await (const [name, data] of api.summarize(input, options, key(), signal)) {
      if (name === "start") begin(data);
      if (name === "progress") advance(data);
      if (name === "summary") finish(data);
    }
  } catch (error) {
    if (signal !== request.signal) return; // A newer request now owns the page.
    askAgain();
    if (!signal.aborted) fail(error);
  }
}

function begin({ source, unseen, max_tokens }) {
  $("source").replaceChildren(...sourceView(source, unseen));
  $("progress").max = max_tokens;
  enter("writing");
  say("Writing…");
}

function advance({ tokens, text }) {
  $("progress").value = tokens;
  $("draft").replaceChildren(...draftView(text, [], []));
}

function finish(reply) {
  [draft, isEdited] = [reply, false];
  guarded = reply.flags
    .filter((flag) => flag.kind === "guarded")
    .map((flag) => {
      const sentences = reply.evidence.filter((sentence) => overlap(sentence, flag));
      const around = { start: sentences[0].start, end: sentences.at(-1).end };
      return { flag, text: cut(reply.summary, around), start: around.start };
    });
  show();
  say(`Written by ${reply.model}.${reply.hit_length_limit ? " It was cut at its length limit." : ""}`);
}

function askAgain() {
  enter("empty");
  say("");
  $("back").hidden = !draft;
  $("text").focus();
}

function showSource(lit) {
  const { source, unseen, unselected } = draft;
  const rest = unselected ? sourceView(unselected, [{ start: 0, end: [...unselected].length }]) : [];
  $("source").replaceChildren(...sourceView(source, unseen, lit), ...rest);
}

function show() {
  const { summary, unseen, unselected, notes, evidence, flags, grades } = draft;
  showSource();
  $("draft").replaceChildren(...draftView(summary, evidence, flags));
  const greyed = unseen.length || unselected ? ["The model did not see the greyed sentences."] : [];
  $("notes").textContent = [...greyed, ...notes].join(" ");
  for (const [id, { flesch_kincaid: grade }] of [["source-grade", grades.source], ["draft-grade", grades.summary]]) {
    $(id).textContent = grade === undefined ? "No reading grade" : `Reading grade ${grade.toFixed(1)}`;
  }
  $("count").textContent = flags.length
    ? `${flags.length} to look at`
    : "Nothing is flagged. Read it against the source all the same.";
  $("flags").replaceChildren(
    ...flags.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind)).map((flag) => {
      const button = element("button", "", ...flagView(flag));
      button.addEventListener("click", () => goTo(flag));
      return element("li", "", button);
    }),
  );
  if (state() !== "editing") enter("checked");
}

function goTo(flag) {
  if (state() === "editing") {
    const [start, end] = [flag.start, flag.end].map((end) => cut(draft.summary, { start: 0, end }).length);
    $("editor").setSelectionRange(start, end);
    $("editor").focus();
  } else {
    const number = draft.evidence.findIndex((sentence) => overlap(sentence, flag));
    const button = $("draft").querySelector(`[data-number="${number}"]`);
    button?.focus(); // A flag may lie in no sentence.
    choose(button);
  }
}

/** Highlight a sentence's evidence and open its card. With null, clear both. */
function choose(button) {
  $("draft").querySelector(".card")?.remove();
  for (const each of $("draft").querySelectorAll(".sentence")) each.ariaPressed = each === button;
  const sentence = button && draft.evidence[button.dataset.number];
  showSource(sentence?.source);
  if (!button) return;
  const flags = draft.flags.filter((flag) => overlap(flag, sentence));
  button.after(cardView(flags, sentence.source.map((span) => cut(draft.source, span))));
  button.nextSibling.scrollIntoView({ block: "nearest" });
  const closest = [...$("source").querySelectorAll(".lit")].find(
    (lit) => lit.textContent === cut(draft.source, sentence.source[0]),
  );
  // On a phone, scrollIntoView would take the page away from the draft.
  const top = closest && closest.getBoundingClientRect().top - $("source").getBoundingClientRect().top;
  if (closest) $("source").scrollBy(0, top - $("source").clientHeight / 3);
}

async function checkAgain() {
  const [signal, summary] = [newRequest(), $("editor").value];
  say("Checking…");
  let checked;
  try {
    const contradictions = $("contradictions").checked;
    checked = await api.check({ text: draft.source, summary, contradictions }, key(), signal);
  } catch (error) {
    if (signal.aborted) return false;
    fail(error);
    say("These edits are not checked.");
    return false;
  }
  for (const { flag, text, start } of guarded.filter(({ text }) => summary.includes(text))) {
    const shift = [...summary.slice(0, summary.indexOf(text))].length - start;
    checked.flags.push({ ...flag, start: flag.start + shift, end: flag.end + shift });
  }
  checked.flags.sort((one, other) => one.start - other.start);
  draft = { ...draft, ...checked, summary };
  show();
  say("The flags are up to date with your edits.");
  return true;
}

const currentText = () => (state() === "editing" ? $("editor").value : draft.summary);

const actions = {
  choose: () => $("file").click(),
  stop: () => request.abort(),
  change: askAgain,
  back: show,
  edit() {
    $("editor").value = draft.summary;
    enter("editing");
    $("editor").focus();
  },
  async done() {
    if ($("editor").value === draft.summary) newRequest();
    else if (!(await checkAgain())) return;
    enter("checked");
    say("");
    $("edit").focus();
  },
  async copy() {
    if (!navigator.clipboard) return say("A browser copies only over HTTPS. Use Download.");
    await navigator.clipboard.writeText(currentText()).then(() => say("Copied."), fail);
  },
  download() {
    const href = URL.createObjectURL(new Blob([currentText()], { type: "text/plain" }));
    Object.assign(element("a"), { href, download: "draft.txt" }).click();
    URL.revokeObjectURL(href);
  },
};
for (const [id, action] of Object.entries(actions)) $(id).addEventListener("click", action);

$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  write($("text").value);
});
$("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("ask").requestSubmit();
});
$("guard").addEventListener("change", () => (guardIsKnown = true));
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) write(target.files[0]);
  target.value = "";
});
$("editor").addEventListener("input", () => {
  isEdited = true;
  newRequest();
  say("");
  typing = setTimeout(checkAgain, PAUSE_MS);
});

$("draft").addEventListener("click", ({ target }) => {
  const button = target.closest(".sentence");
  if (button) choose(button.ariaPressed === "true" ? null : button);
});
$("draft").addEventListener("keydown", (event) => {
  const buttons = [...$("draft").querySelectorAll(".sentence")];
  const move = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  const next = buttons[buttons.indexOf(event.target) + move];
  if (next) {
    next.focus();
    choose(next);
  } else if (event.key === "Enter" || event.key === " ") event.target.click();
  else if (event.key === "Escape") choose(null);
  else return;
  event.preventDefault();
});

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // Otherwise the browser would leave the page for the file.
    document.body.classList.toggle("dropping", name === "dragover" && state() !== "editing");
    if (name === "drop" && state() !== "editing") write(event.dataTransfer.files[0]);
  });
}

async function showModelsOptions() {
  const card = await api.get("v1/model", key()).catch(() => null);
  if (!card) return;
  if (!guardIsKnown) [$("guard").checked, guardIsKnown] = [card.decoding.guard, true];
  hasControls = card.controls;
  $("no-controls").hidden = hasControls;
  $("grade").disabled = !hasControls;
  $("grade").placeholder = card.decoding.grade ?? "";
  // Without controls, a summary can still be cut to length.
  $("length-is").textContent = hasControls ? "About" : "At most";
  Object.assign($("words"), hasControls ? { min: 20, placeholder: "usual" } : { min: 1, placeholder: "any" });
}
$("key").addEventListener("change", showModelsOptions);

const server = await api.get("page/server.json");
kinds = server.flag_kinds;
$("key-field").hidden = !server.needs_key;
$("contradictions-field").hidden = !server.has_entailment;
if (!server.needs_key) showModelsOptions();
