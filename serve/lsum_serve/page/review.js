// A draft beside its source: its marks, its list of flags, the writer's edits and their checks.

import * as api from "./api.js";
import { backdropView, button, cardView, draftView, element, flagView, offerView, shownFor, sourceView } from "./marks.js";
import { $, enter, fail, keep, keepingFocus, newRequest, say, server, usesModel } from "./screen.js";
import { cut, length, overlap, spliced, wordsOf } from "./text.js";
import { flagsOf, remember, setText, wholeSource, work } from "./work.js";

const PAUSE_MS = 800; // After this pause in typing, the draft is checked again.

let chosen = null; // a place in the summary, whose sentence has its evidence lit
let offered = null; // the other wordings of a sentence: its text, and the offers
let isBusy = false;
let typing; // the timer that checks the draft after a pause in typing
let shownSource; // what the source's pane was last drawn from, since a whole paper is slow to draw

const isEditing = () => work.state === "editing";
const sentenceAt = (place) => work.draft.evidence.findLast(({ start, end }) => start <= place && place <= end);
const elementOf = (sentence) => $(isEditing() ? "backdrop" : "draft").querySelector(`[data-number="${work.draft.evidence.indexOf(sentence)}"]`);

export function showPaper(paper, notes) {
  $("paper").hidden = !paper?.title && !paper?.name;
  $("paper-title").textContent = paper?.title ?? "";
  $("paper-name").textContent = paper?.name ?? "";
  $("notes").textContent = [...new Set([...(paper?.notes ?? []), ...notes])].join(" ");
}

/** Show a source. The `lit` spans are highlighted, and the first is scrolled to. */
export function showSource(source, unseen = [], lit = []) {
  [$("source").hidden, $("text").hidden] = [false, true];
  if (shownSource === (shownSource = JSON.stringify([source, unseen, lit]))) return;
  $("source").replaceChildren(...sourceView(source, unseen, lit));
  const first = lit.length && cut(source, lit[0]);
  const closest = [...$("source").querySelectorAll(".lit")].find((each) => first.startsWith(each.textContent));
  // On a phone, scrollIntoView would take the page away from the draft.
  const top = closest && closest.getBoundingClientRect().top - $("source").getBoundingClientRect().top;
  if (closest) $("source").scrollBy(0, top - $("source").clientHeight / 3);
}

function light(spans) {
  const { source, unseen } = work.draft;
  showSource(wholeSource(), [...unseen, { start: length(source), end: length(wholeSource()) }], spans);
}

/** Show the draft afresh, and check it if it needs that. */
export function open(state = "checked") {
  [chosen, offered] = [null, null];
  leave();
  enter(state);
  show();
  if (!work.draft.isChecked) check();
}

/** Stop the check, which would otherwise draw the draft over what comes next. */
export function leave() {
  clearTimeout(typing);
  newRequest();
  isBusy = false;
}

export function show() {
  const { paper, summary, unseen, unselected, notes, evidence, grades, isPartial, written } = work.draft;
  const flags = flagsOf();
  keepingFocus(() => {
    if ($("editor").value !== summary) $("editor").value = summary;
    $("draft").replaceChildren(...(isEditing() ? [] : draftView(summary, evidence, flags)));
    $("backdrop").replaceChildren(...(isEditing() ? backdropView(summary, evidence, flags) : []));
    showFlags(flags);
    showCard();
  });
  showPaper(paper, [...(unseen.length || unselected ? ["The model did not see the greyed sentences."] : []), ...notes]);
  for (const [id, { flesch_kincaid: grade }] of [["source-grade", grades.source], ["draft-grade", grades.summary]]) {
    $(id).textContent = grade === undefined ? "No reading grade" : `Reading grade ${grade.toFixed(1)}`;
  }
  $("draft-title").textContent = isPartial && summary === written ? "Unfinished draft" : "Draft";
  $("undo").hidden = !work.earlier.length;
  keep();
}

/** List the flags, the gravest kind first, and say whether they are about to change. */
function showFlags(flags) {
  const [source, kinds, { isChecked, not_checked }] = [wholeSource(), Object.keys(server.flag_kinds), work.draft];
  $("flags").replaceChildren(
    ...flags.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind)).map((flag) =>
      element("li", flag.isSeen && "seen", button(flag.key, "flag", () => goTo(flag), ...flagView(flag, source)), toolsOf(flag, "list")),
    ),
  );
  const seen = flags.filter((flag) => flag.isSeen).length;
  const counts = `${flags.length - seen} to look at${seen ? `, and ${seen} seen` : ""}`;
  if (isBusy) $("count").textContent = "Checking…";
  else if (!isChecked) $("count").textContent = "The check is not finished, so flags may be missing.";
  else $("count").textContent = flags.length ? counts : "Nothing is flagged. Read it against the source all the same.";
  $("not-checked").textContent = !isBusy && not_checked.length ? `Not checked: ${not_checked.join(" ")}` : "";
  $("recheck").hidden = isBusy || isChecked;
  $("review").ariaBusy = isBusy;
}

/** Light the chosen sentence's evidence and show its card, or clear both. */
function showCard() {
  const { summary, isChecked, not_checked } = work.draft;
  const sentence = chosen === null ? undefined : sentenceAt(chosen);
  const own = sentence && elementOf(sentence);
  document.querySelector(".card")?.remove();
  for (const each of $("draft-pane").querySelectorAll(".sentence")) each.ariaPressed = each === own;
  if (!own) return light([]);
  const flags = flagsOf().filter((flag) => overlap(flag, sentence));
  const card = cardView(sentence, flags, wholeSource(), !isChecked || not_checked.length > 0, (flag) => toolsOf(flag, "card"));
  const [nearest] = sentence.verdict === "no claim" ? [] : [...sentence.source, ...shownFor(sentence, flags)];
  if (offered?.sentence === cut(summary, sentence)) {
    const replace = ({ text }) => change(spliced(summary, wordsOf(summary, sentence), text), "The sentence is replaced.");
    card.append(...offered.offers.map((offer, at) => button(`wordings ${at}`, "offer", () => replace(offer), ...offerView(offer))));
    if (!offered.offers.length) card.append(element("span", "reason", "There is no other wording of this sentence."));
  } else if (nearest) card.append(element("span", "tools", button("wordings 0", "", () => offer(sentence, nearest), "Other wordings")));
  if (isEditing()) $("at-caret").append(card);
  else own.after(card);
  light(shownFor(sentence, flags));
}

function choose(place) {
  if (chosen !== null && place !== null && sentenceAt(place) === sentenceAt(chosen)) return;
  chosen = place;
  keepingFocus(showCard);
  if (!isEditing()) document.querySelector(".card")?.scrollIntoView({ block: "nearest" });
}

function goTo(flag) {
  const sentence = work.draft.evidence.find((each) => overlap(each, flag)); // An omission lies in none.
  if (isEditing()) {
    const [start, end] = [flag.start, flag.end].map((end) => cut(work.draft.summary, { start: 0, end }).length);
    $("editor").focus({ preventScroll: true });
    $("editor").setSelectionRange(start, end);
  } else if (sentence) elementOf(sentence).focus({ preventScroll: true });
  choose(sentence ? sentence.start : null);
  if (sentence) elementOf(sentence).scrollIntoView({ block: "center" });
  if (flag.source.length) light(flag.source);
}

/** Return what a writer can do about a flag with one click. */
function toolsOf(flag, place) {
  const tool = (name, action) => button(`${place} ${name} ${flag.key}`, "", action, name);
  const seen = tool("Seen", () => {
    const others = work.draft.seen.filter((key) => key !== flag.key);
    work.draft = { ...work.draft, seen: flag.isSeen ? others : [...others, flag.key] };
    show();
  });
  seen.ariaPressed = flag.isSeen;
  const tools = { jargon: [tool("Explain it", () => explain(flag))], omission: [tool("Add it", () => add(flag))] };
  return element("span", "tools", ...(tools[flag.kind] ?? []), seen);
}

/** Ask for wordings or explanations. It resolves to null if that fails, or the draft has changed meanwhile. */
async function wordings(fields) {
  const { summary } = work.draft;
  fail(null);
  say("Looking…");
  const reply = await api.ask("v1/wordings", { source: wholeSource(), contradictions: usesModel(), ...fields }).catch(fail);
  say("");
  return reply && work.draft.summary === summary && ["checked", "editing"].includes(work.state) ? reply : null;
}

async function offer(sentence, { start, end }) {
  const { summary } = work.draft;
  const reply = await wordings({ span: { start, end } });
  if (!reply) return;
  const offers = reply.offers.filter(({ text }) => text !== cut(summary, wordsOf(summary, sentence)));
  offered = { sentence: cut(summary, sentence), offers };
  keepingFocus(showCard);
  document.querySelector(".card")?.scrollIntoView({ block: "nearest" });
}

async function explain(flag) {
  const { summary } = work.draft;
  let [words, end] = [flag.alternative, flag.end];
  if (!words) {
    const sentence = sentenceAt(flag.start) ?? flag;
    const reply = await wordings({ sentence: cut(summary, sentence) });
    if (!reply) return;
    const [term, meaning] = Object.entries(reply.explanations).find(([term]) => term.includes(flag.text)) ?? [];
    if (!term) return say(`lsum has no explanation of “${flag.text}”. Edit the sentence to give your own.`);
    [words, end] = [meaning, flag.start - length(term.slice(0, term.indexOf(flag.text))) + length(term)];
  }
  change(spliced(summary, { start: end, end }, ` (${words})`), "The term is explained. Read whether that is its sense here.");
}

async function add(flag) {
  const reply = await wordings({ span: flag.source[0] });
  if (!reply) return;
  const lines = [work.draft.summary.trimEnd(), reply.scope, reply.offers[0].text];
  change(lines.filter(Boolean).join("\n"), "It is added at the end.");
  $(isEditing() ? "editing" : "draft").scrollBy(0, 1e6);
}

function change(summary, message) {
  remember();
  setText(summary);
  work.draft.offered = summary;
  check();
  say(message);
}

export async function check() {
  leave();
  const [signal, { summary, source, guarded }] = [newRequest(), work.draft];
  const bodyOf = (text) => ({ sections: [{ text, part: "abstract" }], summary, contradictions: usesModel() });
  const isTooLong = new Blob([JSON.stringify(bodyOf(wholeSource()))]).size > server.max_body_bytes;
  isBusy = true;
  show();
  try {
    requireCheckable(summary);
    const { flags, evidence, grades, not_checked } = await api.ask("v1/check", bodyOf(isTooLong ? source : wholeSource()), signal);
    if (isTooLong) not_checked.push("The paper is too long to send, so only the part for the model was compared.");
    for (const { flag, text, start } of guarded.filter(({ text }) => summary.includes(text))) {
      const shift = length(summary.slice(0, summary.indexOf(text))) - start;
      flags.push({ ...flag, start: flag.start + shift, end: flag.end + shift });
    }
    flags.sort((one, other) => one.start - other.start);
    if (!signal.aborted) work.draft = { ...work.draft, flags, evidence, grades, not_checked, isChecked: true };
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
  if (signal.aborted) return;
  isBusy = false;
  show();
}

export function requireCheckable(summary) {
  const most = server.max_summary_characters;
  if (length(summary) > most) throw new Error(`This summary is too long to check. Keep it to about ${Math.round(most / 7000)},000 words.`);
}

$("editor").addEventListener("input", () => {
  leave(); // The server drops a check whose request is aborted, so none pile up.
  setText($("editor").value);
  [isBusy, chosen] = [true, caret()];
  say("");
  show();
  typing = setTimeout(check, PAUSE_MS);
});
const caret = () => length($("editor").value.slice(0, $("editor").selectionStart));
for (const name of ["keyup", "click"]) $("editor").addEventListener(name, () => choose(caret()));

const startOf = (target) => work.draft.evidence[target.dataset.number].start;
$("draft").addEventListener("click", ({ target }) => {
  if (target.closest(".sentence")) choose(startOf(target.closest(".sentence")));
});
$("draft").addEventListener("focusin", ({ target, relatedTarget }) => {
  // Only a key moves the focus from one control to another and leaves it visible.
  if (relatedTarget && target.matches(".sentence:focus-visible")) choose(startOf(target));
});
$("draft").addEventListener("keydown", (event) => {
  const sentences = [...$("draft").querySelectorAll(".sentence")];
  const move = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Enter: 0, " ": 0 }[event.key];
  const next = sentences.includes(event.target) && sentences[sentences.indexOf(event.target) + move];
  if (next) {
    next.focus();
    choose(startOf(next));
  } else if (event.key === "Escape") {
    $("draft").querySelector('.sentence[aria-pressed="true"]')?.focus();
    choose(null);
  } else return;
  event.preventDefault();
});
