// The page's states: empty, waiting, writing, and then checked or editing.

import * as api from "./api.js";
import { cardView, cut, draftView, element, flagView, legendView, overlap, shownFor, sourceView } from "./marks.js";

const PAUSE_MS = 800; // After this pause in typing, the draft is checked again.

const $ = (id) => document.getElementById(id);
const state = () => document.body.dataset.state;
const enter = (name) => (document.body.dataset.state = name);
const say = (words) => ($("status").textContent = words);
const key = () => $("key").value.trim();
const usesModel = () => server.has_entailment && $("contradictions").checked;
const wholeSource = () => [draft.source, draft.unselected].filter(Boolean).join("\n");

let server; // what page/server.json says of the server
let draft = null; // a reply of /v1/summarize, with the writer's edits and their checks
let isChecked = false; // whether `draft` has had every check that the writer asked for
let guarded = []; // the number guard's flags and their sentences, kept since no check finds them again
let request = new AbortController();
let pending = null; // the check that is under way: its summary, and a promise of whether it succeeded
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
  pending = null;
  fail(null);
  return (request = new AbortController()).signal;
}

async function write(input) {
  if (isEdited && !confirm("Replace the draft that you have edited?")) return;
  const signal = newRequest();
  if (!guardIsKnown) await showModelsOptions(); // Perhaps no replica was ready before.
  const options = {
    contradictions: false, // The draft is shown at once, and the slow check follows in a request of its own.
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
  isChecked = !usesModel() && !reply.unselected; // The reply's own check read only what the model was given.
  guarded = reply.flags
    .filter((flag) => flag.kind === "guarded")
    .map((flag) => {
      const sentences = reply.evidence.filter((sentence) => overlap(sentence, flag));
      const around = { start: sentences[0].start, end: sentences.at(-1).end };
      return { flag, text: cut(reply.summary, around), start: around.start };
    });
  show();
  const writer = reply.fell_back
    ? `Most of the draft by ${reply.model} could not be verified, so this one keeps the source's words.`
    : `Written by ${reply.model}.`;
  say(`${writer}${reply.hit_length_limit ? " It was cut at its length limit." : ""}`);
  request = new AbortController(); // The stream is left to close, so that the server logs no lost client.
  if (!isChecked) check(reply.summary);
}

function askAgain() {
  enter("empty");
  say("");
  $("back").hidden = !draft;
  $("text").focus();
}

/** Show the whole source. The `lit` spans are highlighted, and the first is scrolled to. */
function showSource(lit = []) {
  const source = wholeSource();
  const rest = { start: [...draft.source].length, end: [...source].length };
  $("source").replaceChildren(...sourceView(source, [...draft.unseen, rest], lit));
  const first = lit.length && cut(source, lit[0]);
  const closest = [...$("source").querySelectorAll(".lit")].find((each) => first.startsWith(each.textContent));
  // On a phone, scrollIntoView would take the page away from the draft.
  const top = closest && closest.getBoundingClientRect().top - $("source").getBoundingClientRect().top;
  if (closest) $("source").scrollBy(0, top - $("source").clientHeight / 3);
}

/** Say how many flags there are and what was not looked at, or that the flags are about to change. */
function showCount({ isBusy }) {
  const { flags, not_checked } = draft;
  const isCurrent = isChecked && currentText() === draft.summary;
  const none = "Nothing is flagged. Read it against the source all the same.";
  if (isBusy) $("count").textContent = "Checking…";
  else if (!isCurrent) $("count").textContent = "The check is not finished, so flags may be missing.";
  else $("count").textContent = flags.length ? `${flags.length} to look at` : none;
  $("not-checked").textContent = !isBusy && not_checked.length ? `Not checked: ${not_checked.join(" ")}` : "";
  $("recheck").hidden = isBusy || isCurrent;
  $("review").ariaBusy = isBusy;
}

function show() {
  const { summary, unseen, unselected, notes, evidence, flags, grades } = draft;
  const chosen = $("draft").querySelector('[aria-pressed="true"]')?.dataset.number;
  const focused = document.activeElement.dataset.number;
  $("draft").replaceChildren(...draftView(summary, evidence, flags));
  // A check that ends while the writer reads must not take their place away.
  sentenceButton(focused)?.focus({ preventScroll: true });
  choose(state() === "checked" ? sentenceButton(chosen) : null);
  const greyed = unseen.length || unselected ? ["The model did not see the greyed sentences."] : [];
  $("notes").textContent = [...greyed, ...notes].join(" ");
  for (const [id, { flesch_kincaid: grade }] of [["source-grade", grades.source], ["draft-grade", grades.summary]]) {
    $(id).textContent = grade === undefined ? "No reading grade" : `Reading grade ${grade.toFixed(1)}`;
  }
  const [source, kinds] = [wholeSource(), Object.keys(server.flag_kinds)]; // The gravest kind is first.
  $("flags").replaceChildren(
    ...flags.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind)).map((flag) => {
      const button = element("button", "", ...flagView(flag, source));
      button.addEventListener("click", () => goTo(flag));
      return element("li", "", button);
    }),
  );
  if (state() !== "editing") enter("checked");
  showCount({ isBusy: false });
}

const sentenceButton = (number) => $("draft").querySelector(`[data-number="${number}"]`);

function goTo(flag) {
  if (state() === "editing") {
    const [start, end] = [flag.start, flag.end].map((end) => cut(draft.summary, { start: 0, end }).length);
    $("editor").setSelectionRange(start, end);
    $("editor").focus();
    showSource(flag.source);
  } else {
    const button = sentenceButton(draft.evidence.findIndex((sentence) => overlap(sentence, flag)));
    button?.focus(); // An omission lies in no sentence.
    choose(button);
    if (flag.source.length) showSource(flag.source);
  }
}

/** Highlight a sentence's evidence and open its card. With null, clear both. */
function choose(button) {
  $("draft").querySelector(".card")?.remove();
  for (const each of $("draft").querySelectorAll(".sentence")) each.ariaPressed = each === button;
  if (!button) return showSource();
  const sentence = draft.evidence[button.dataset.number];
  const flags = draft.flags.filter((flag) => overlap(flag, sentence));
  showSource(shownFor(sentence, flags));
  button.after(cardView(sentence, flags, wholeSource(), !isChecked || draft.not_checked.length > 0));
  button.nextSibling.scrollIntoView({ block: "nearest" });
}

async function checkEdits() {
  const summary = $("editor").value;
  if (isChecked && summary === draft.summary) {
    newRequest();
    showCount({ isBusy: false });
  } else if (!(await check(summary))) return false;
  say("The flags are up to date with your edits.");
  return true;
}

/** Check a text of the draft, unless that is under way. Resolves to whether its flags are now shown. */
function check(summary) {
  if (pending?.summary !== summary) pending = { summary, isShown: checkAndShow(summary, newRequest()) };
  return pending.isShown;
}

async function checkAndShow(summary, signal) {
  showCount({ isBusy: true });
  const body = { text: wholeSource(), summary, contradictions: usesModel() };
  const isTooLong = new Blob([JSON.stringify(body)]).size > server.max_body_bytes;
  let checked;
  try {
    checked = await api.check(isTooLong ? { ...body, text: draft.source } : body, key(), signal);
  } catch (error) {
    if (signal.aborted) return false;
    pending = null;
    fail(error);
    showCount({ isBusy: false });
    return false;
  }
  if (isTooLong) checked.not_checked.push("The paper is too long to send, so only the part for the model was compared.");
  for (const { flag, text, start } of guarded.filter(({ text }) => summary.includes(text))) {
    const shift = [...summary.slice(0, summary.indexOf(text))].length - start;
    checked.flags.push({ ...flag, start: flag.start + shift, end: flag.end + shift });
  }
  checked.flags.sort((one, other) => one.start - other.start);
  draft = { ...draft, ...checked, summary };
  [isChecked, pending] = [true, null];
  show();
  return true;
}

const currentText = () => (state() === "editing" ? $("editor").value : draft.summary);

const actions = {
  choose: () => $("file").click(),
  stop: () => request.abort(),
  change() {
    newRequest(); // A check that ended later would bring the draft back.
    askAgain();
  },
  back() {
    show();
    if (!isChecked) check(draft.summary);
  },
  recheck: () => check(currentText()),
  edit() {
    $("editor").value = draft.summary;
    enter("editing");
    $("editor").focus();
  },
  async done() {
    if ($("editor").value === draft.summary) checkEdits(); // The draft on show is right, so this need not wait.
    else if (!(await checkEdits())) return;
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
$("meanings").addEventListener("toggle", ({ target }) => target.scrollIntoView({ block: "nearest" }));
$("guard").addEventListener("change", () => (guardIsKnown = true));
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) write(target.files[0]);
  target.value = "";
});
$("editor").addEventListener("input", () => {
  isEdited = true;
  newRequest(); // The server drops a check whose request is aborted, so none pile up.
  say("");
  showCount({ isBusy: true });
  typing = setTimeout(checkEdits, PAUSE_MS);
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
  hasControls = card.controls || card.method === "sentences";
  $("no-controls").hidden = hasControls;
  $("grade").disabled = !hasControls;
  $("grade").placeholder = card.decoding.grade ?? "";
  // Without controls, a summary can still be cut to length.
  $("length-is").textContent = hasControls ? "About" : "At most";
  Object.assign($("words"), hasControls ? { min: 20, placeholder: "usual" } : { min: 1, placeholder: "any" });
}
$("key").addEventListener("change", showModelsOptions);

server = await api.get("page/server.json");
for (const legend of document.querySelectorAll(".legend")) legend.append(...legendView(server.flag_kinds));
$("key-field").hidden = !server.needs_key;
$("contradictions-field").hidden = !server.has_entailment;
if (!server.needs_key) showModelsOptions();
