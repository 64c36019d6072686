// How a writer comes to a draft: from a text or a file, by the model or with a summary of their own.

import * as api from "./api.js";
import { asPair, asText, asWord, copy } from "./finish.js";
import { draftView, legendView } from "./marks.js";
import { check, leave, open, requireCheckable, show, showPaper, showSource } from "./review.js";
import { $, enter, fail, keep, newRequest, releaseRequest, say, server, stopRequest, usesModel } from "./screen.js";
import { PARTIAL, hasUnsavedEdits, newDraft, remember, restore, wholeSource, work } from "./work.js";

const FIELDS = ["text", "own", "grade", "words"];

let guardIsKnown = false; // While this is false, the model's own setting holds.
let hasControls = true; // This is assumed until the model's card has been fetched.

const hasDraftOpen = () => ["checked", "editing"].includes(work.state);
const mayReplace = () => !hasUnsavedEdits() || confirm("Replace the draft that you have edited?");
const sent = ({ title, sections }) => ({ title, sections });
const asTyped = (parts) => parts.flatMap(({ heading, text }) => [heading, text]).filter(Boolean).join("\n");

/** Show the fields in which a source is given, or its file. In the state "own", a summary is asked for too. */
function ask(state = "empty") {
  leave();
  enter(state);
  say("");
  showPaper(work.file, []);
  if (work.file) showSource(asTyped(work.file.sections));
  else [$("source").hidden, $("text").hidden] = [true, false];
  $("back").hidden = !work.draft;
  keep();
}

/** Do slow work that leads to a draft. If it fails or is stopped, the page goes back to where it was. */
async function working(message, task) {
  const [before, earlier] = [["waiting", "writing"].includes(work.state) ? "empty" : work.state, work.draft];
  const { file } = work;
  leave();
  const signal = newRequest();
  enter("waiting");
  for (const id of ["draft", "source-grade", "draft-grade"]) $(id).replaceChildren();
  $("progress").removeAttribute("value");
  $("draft-title").focus();
  say(message);
  try {
    await task(signal);
  } catch (error) {
    if (signal.reason === "replaced") return; // A newer request now owns the page.
    const isPartial = work.draft !== earlier;
    // After a new file has been read, trying again must be about that file.
    if (isPartial || (["checked", "editing"].includes(before) && work.file === file)) open(isPartial ? "checked" : before);
    else ask(before === "own" ? "own" : "empty");
    say(isPartial ? PARTIAL : "");
    (isPartial ? $("edit") : $("source-pane").querySelector("#text:not([hidden]), #source:not([hidden])")).focus({ preventScroll: true });
    if (signal.reason !== "stopped") fail(error);
  }
}

async function paperGiven(signal) {
  if (work.file) return work.file;
  if (!$("text").value.trim()) throw new Error("Paste the paper's text, or choose its file.");
  return { ...(await api.ask("v1/read", { text: $("text").value }, signal)), written: undefined };
}

async function readFile(file, signal) {
  const { written, ...paper } = await api.readFile(file, server.max_upload_bytes, signal);
  return [{ ...paper, name: file.name }, written];
}

function options() {
  if (!$("grade").validity.valid) throw new Error("Choose a reading grade from 6 to 16, or leave it empty.");
  if (!$("words").validity.valid) throw new Error(`Ask for a whole number of words, ${$("words").min} or more.`);
  return {
    contradictions: usesModel(), // Without this check, no wording of the model's own could pass.
    ...(guardIsKnown && { guard: $("guard").checked }),
    ...($("grade").value && hasControls && { grade: $("grade").valueAsNumber }),
    ...($("words").value && { [hasControls ? "words" : "max_words"]: $("words").valueAsNumber }),
  };
}

function write(paperOf, message = "Waiting for the model…") {
  if (!mayReplace()) return;
  return working(message, async (signal) => {
    if (!guardIsKnown) await showModelsOptions(); // Perhaps no replica was ready before.
    const [asked, paper] = [options(), await paperOf(signal)];
    let [started, isRemembered] = [null, false];

    function become(reply, writer) {
      if (!isRemembered) remember();
      [work.draft, isRemembered] = [newDraft(paper, { ...started, ...reply }, writer), true];
    }

    for await (const [name, data] of api.summarize({ ...sent(paper), ...asked }, signal)) {
      if (name === "start") begin(paper, (started = data));
      if (name === "progress") {
        $("progress").value = data.tokens;
        $("draft").replaceChildren(...draftView(data.text, [], []));
        // What is written so far is the draft, in case the rest never comes.
        const unread = asTyped(paper.sections.filter(({ text }) => !started.source.includes(text)));
        if (data.text) become({ summary: data.text, unselected: unread, isPartial: true }, "the model");
        keep();
      }
      if (name === "summary") {
        become(data, data.model);
        finish(data);
      }
    }
  });
}

function begin(paper, { source, unseen, max_tokens }) {
  showPaper(paper, []);
  showSource(source, unseen);
  $("progress").max = max_tokens;
  enter("writing");
  say("Writing…");
}

function finish({ source, fell_back, model, hit_length_limit }) {
  work.draft.isChecked = wholeSource() === source; // The reply's own check read only what the model was given.
  releaseRequest();
  open();
  const writer = fell_back
    ? `Most of the draft by ${model} could not be verified, so this one keeps the source's words.`
    : `Written by ${model}.`;
  say(`${writer}${hit_length_limit ? " It was cut at its length limit." : ""}`);
}

function checkOwn() {
  const summary = $("own").value.trim();
  if (!summary) throw new Error("Paste your summary, or choose its file.");
  requireCheckable(summary);
  if (!mayReplace()) return;
  return working("Checking…", async (signal) => {
    const paper = await paperGiven(signal);
    const reply = await api.ask("v1/check", { ...sent(paper), summary, contradictions: usesModel() }, signal);
    remember();
    work.draft = { ...newDraft(paper, reply, null), isChecked: true };
    open();
    say("This is your own summary.");
  });
}

/** Take a file as the source, or as the writer's own summary. */
function take(files, { isSummary }) {
  if (files.length > 1) throw new Error("Drop one file at a time. None of these was read.");
  const [file] = files;
  const message = `Reading ${file.name}…`;
  if (work.state !== "own") return write(async (signal) => ([work.file] = await readFile(file, signal))[0], message);
  if (isSummary && $("own").value.trim() && !confirm("Replace the summary that you have pasted?")) return;
  return working(message, async (signal) => {
    const [paper, written] = await readFile(file, signal);
    if (isSummary) $("own").value = work.fields.own = written;
    else work.file = paper;
    ask("own");
    $("own").focus();
  });
}

const actions = {
  choose: () => $("file").click(),
  "choose-own": () => $("own-file").click(),
  "check-own": checkOwn,
  "cancel-own"() {
    ask();
    $("mine").focus();
  },
  mine() {
    ask("own");
    $(work.file || $("text").value ? "own" : "text").focus();
  },
  remove() {
    work.file = null;
    ask(work.state);
    $("text").focus();
  },
  stop: stopRequest,
  change() {
    const { paper } = work.draft; // After Undo, it may be an earlier one than the last that was given.
    work.file = paper.name ? paper : null;
    ask();
    $(work.file ? "remove" : "text").focus();
  },
  back() {
    open();
    $("edit").focus();
  },
  undo() {
    const undone = work.draft;
    const isTyped = hasUnsavedEdits() && undone.summary !== undone.offered;
    if (isTyped && !confirm("Undo what you have typed since then too?")) return;
    work.draft = work.earlier.pop();
    open(work.state);
    say("Undone.");
    if ($("undo").hidden) $("copy").focus();
  },
  recheck: check,
  edit() {
    enter("editing");
    show();
    $("editor").focus({ preventScroll: true });
  },
  done() {
    enter("checked");
    show();
    $("edit").focus();
  },
  copy,
  word: asWord,
  download: asText,
  pair: asPair,
};

/** Return a listener that takes the last error away, and shows its own. */
const guarded = (action) => async (event) => {
  fail(null);
  try {
    await action(event);
  } catch (error) {
    fail(error);
  }
};

for (const [id, action] of Object.entries(actions)) $(id).addEventListener("click", guarded(action));
$("ask").addEventListener("submit", guarded((event) => {
  event.preventDefault();
  if (hasDraftOpen()) return write(() => work.draft.paper);
  if (work.state === "empty") return write(paperGiven);
}));
$("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("ask").requestSubmit();
});
document.addEventListener("input", ({ target }) => {
  fail(null);
  if (!FIELDS.includes(target.id)) return;
  work.fields[target.id] = target.value;
  keep();
});
$("meanings").addEventListener("toggle", ({ target }) => target.scrollIntoView({ block: "nearest" }));
$("guard").addEventListener("change", () => (guardIsKnown = true));
$("contradictions").addEventListener("change", () => {
  if (work.draft) work.draft.isChecked = false;
  if (hasDraftOpen()) check();
});
$("key").addEventListener("change", () => {
  showModelsOptions();
  if (hasDraftOpen() && !work.draft.isChecked) check();
});
for (const id of ["file", "own-file"]) {
  $(id).addEventListener("change", guarded(({ target }) => {
    const files = [...target.files];
    target.value = "";
    return files.length && take(files, { isSummary: id === "own-file" });
  }));
}
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // Otherwise the browser would leave the page for the file.
    const isSummary = work.state === "own" && $("draft-pane").contains(event.target);
    document.body.dataset.dropping = name !== "dragover" ? "" : isSummary ? "summary" : "source";
    if (name === "drop") guarded(() => take([...event.dataTransfer.files], { isSummary }))();
  });
}
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits() || (work.state === "own" && $("own").value.trim())) event.preventDefault();
});

async function showModelsOptions() {
  const card = await api.ask("v1/model").catch(() => null);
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

restore(); // This comes before any waiting, in which a keystroke would store the empty page.
for (const id of FIELDS) $(id).value ||= work.fields[id] ?? "";
const described = await api.ask("page/server.json").catch(fail);
Object.assign(server, described);
for (const legend of document.querySelectorAll(".legend")) legend.append(...legendView(server.flag_kinds));
$("key-field").hidden = described && !server.needs_key;
$("contradictions-field").hidden = !server.has_entailment;
if (!server.needs_key) showModelsOptions();
if (work.draft && !["empty", "own"].includes(work.state)) {
  open(work.state === "editing" ? "editing" : "checked");
  say("Your work is back.");
} else ask(work.state === "own" ? "own" : "empty");
