// Builds the elements that show texts and their spans. A text only ever becomes a text node, never markup.

import { cut, length, linesOf, overlap } from "./text.js";

const LONGEST_QUOTE = 60;
const WORDINGS = { model: "The model's, verified", extract: "Plainer, by rule", source: "The source's own" };

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Return a button. Its `key` lets it keep the focus when the page is drawn again. */
export function button(key, className, action, ...children) {
  const made = element("button", className, ...children);
  [made.type, made.dataset.key] = ["button", key];
  made.addEventListener("click", action);
  return made;
}

/** Return a paragraph for each line. `fill` gives the children for the line's span. */
const paragraphs = (text, fill) => linesOf(text).map((line) => element("p", line.style, ...fill(line)));

/** Cut `within` at every edge of `spans`. Each piece lists, as `under`, the spans that cover it. */
function pieces(characters, within, spans) {
  const inside = spans.filter((span) => overlap(span, within));
  const edges = inside.flatMap(({ start, end }) => [Math.max(start, within.start), Math.min(end, within.end)]);
  const sorted = [...new Set([within.start, within.end, ...edges])].sort((a, b) => a - b);
  return sorted.slice(1).map((end, at) => {
    const piece = { start: sorted[at], end };
    const text = characters.slice(piece.start, end).join("");
    return { ...piece, text, under: inside.filter((span) => overlap(span, piece)) };
  });
}

export function sourceView(text, unseen = [], lit = []) {
  const characters = [...text];
  const spans = [
    ...unseen.map((span) => ({ ...span, name: "unseen" })),
    ...lit.map((span) => ({ ...span, name: "lit" })),
  ];
  return paragraphs(text, (line) =>
    pieces(characters, line, spans).map(({ text, under }) =>
      under.length ? element("span", under.map((span) => span.name).join(" "), text) : text,
    ),
  );
}

function marked(characters, within, flags) {
  return pieces(characters, within, flags).map(({ text, under }) => {
    if (!under.length) return text;
    const [first] = under.toSorted((a, b) => a.isSeen - b.isSeen || a.end - a.start - (b.end - b.start));
    const mark = element("mark", first.isSeen ? "seen" : first.kind, text);
    mark.title = under.map(reason).join("\n");
    return mark;
  });
}

function sentencesView(characters, within, sentences, flags, attributes) {
  return pieces(characters, within, sentences).map((piece) => {
    const [sentence] = piece.under;
    if (!sentence) return piece.text;
    const made = Object.assign(element("span", "sentence", ...marked(characters, piece, flags)), attributes);
    made.dataset.number = sentences.indexOf(sentence);
    made.dataset.key = `sentence ${made.dataset.number}`;
    return made;
  });
}

/** Return the draft's paragraphs. Each sentence is a button, whose `data-number` is its index. */
export function draftView(text, sentences, flags) {
  const [characters, attributes] = [[...text], { role: "button", tabIndex: 0, ariaPressed: "false" }];
  return paragraphs(text, (line) => sentencesView(characters, line, sentences, flags, attributes));
}

/** Return the marks that lie behind the editor, whose text must wrap just as the editor's does. */
export const backdropView = (text, sentences, flags) => [
  ...sentencesView([...text], { start: 0, end: length(text) }, sentences, flags, {}),
  "\n\u200b",
];

const reason = (flag) => flag.reason + (flag.alternative ? ` Plainer: ${flag.alternative}` : "");

/** Return a flag's kind, words and reason, and the sentences of `source` that show the fault. */
export function flagView(flag, source) {
  const isLong = length(flag.text) > LONGEST_QUOTE;
  const quote = isLong ? `${cut(flag.text, { start: 0, end: LONGEST_QUOTE })}…` : flag.text;
  const words = quote ? [element("b", "", quote), " "] : []; // An omission has none.
  return [
    element("span", `kind ${flag.kind}`, nameOf(flag.kind)),
    element("span", "", ...words, element("span", "reason", reason(flag)), ...quotations(flag.source, source)),
  ];
}

const nameOf = (kind) => kind.replaceAll("_", " ");

const quotations = (spans, source) => spans.map((span) => element("q", "", cut(source, span)));

export const legendView = (meanings) =>
  Object.entries(meanings).flatMap(([kind, meaning]) => [
    element("dt", "", element("mark", kind, nameOf(kind))),
    element("dd", "", meaning),
  ]);

/** Return the spans of the source to show for a sentence: its flags' evidence, or else its own. */
export function shownFor(sentence, flags) {
  const ofFlags = flags.flatMap((flag) => flag.source);
  return ofFlags.length || sentence.verdict === "no claim" ? ofFlags : sentence.source;
}

function verdictOn({ verdict, source: { length } }, isPartial) {
  if (verdict === "no claim") return "This makes no claim about the study, so there was nothing to check.";
  if (!length) return "No sentence of the source is close to this.";
  if (verdict === "flagged") return "The nearest text of the source is marked. It may not support this.";
  if (isPartial) return "The nearest text of the source is marked. Not every check has read this sentence.";
  // General background passes without the source's support, so this claims none.
  return "The check found no fault in this. The nearest text of the source is marked.";
}

/** Return the card of a chosen sentence. The nearest text shows only when the source is out of sight. */
export function cardView(sentence, flags, source, isPartial, toolsOf) {
  const isQuoted = flags.some((flag) => flag.source.length);
  return element(
    "span",
    "card",
    ...flags.map((flag) => element("span", "", ...flagView(flag, source), toolsOf(flag))),
    ...(isQuoted ? [] : [element("span", "reason", verdictOn(sentence, isPartial))]),
    ...(isQuoted ? [] : quotations(shownFor(sentence, flags), source)),
  );
}

export const offerView = ({ text, wording }) => [element("span", "reason", WORDINGS[wording]), element("span", "words", text)];
