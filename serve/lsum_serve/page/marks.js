// Builds the elements that show texts and their spans. A text only ever becomes a text node, never markup.
// Spans count code points, where JavaScript's strings count UTF-16 units.

const LONGEST_HEADING = 60;
const LONGEST_QUOTE = 60;

export const cut = (text, { start, end }) => [...text].slice(start, end).join("");

export const overlap = (one, other) => one.start < other.end && other.start < one.end;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Return a paragraph for each line. `fill` gives the children for the line's span. */
function paragraphs(characters, fill) {
  let start = 0;
  return characters.join("").split("\n").flatMap((line) => {
    const span = { start, end: start + [...line].length };
    start = span.end + 1;
    const isHeading = line.length <= LONGEST_HEADING && !/[.,;]\W*$/.test(line) && start < characters.length;
    return line.trim() ? [element("p", isHeading && "heading", ...fill(span))] : [];
  });
}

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

export function sourceView(text, unseen, lit = []) {
  const characters = [...text];
  const spans = [
    ...unseen.map((span) => ({ ...span, name: "unseen" })),
    ...lit.map((span) => ({ ...span, name: "lit" })),
  ];
  return paragraphs(characters, (line) =>
    pieces(characters, line, spans).map(({ text, under }) =>
      under.length ? element("span", under.map((span) => span.name).join(" "), text) : text,
    ),
  );
}

/** Return the draft's paragraphs. Each sentence is a button, whose `data-number` is its index. */
export function draftView(text, sentences, flags) {
  const characters = [...text];
  const marked = (sentence) =>
    pieces(characters, sentence, flags).map(({ text, under }) => {
      if (!under.length) return text;
      const [shortest] = under.toSorted((a, b) => a.end - a.start - (b.end - b.start));
      const mark = element("mark", shortest.kind, text);
      mark.title = under.map(reason).join("\n");
      return mark;
    });
  return paragraphs(characters, (line) =>
    pieces(characters, line, sentences).map(({ text, under: [sentence] }) => {
      if (!sentence) return text;
      const button = element("span", "sentence", ...marked(sentence));
      Object.assign(button, { role: "button", tabIndex: 0, ariaPressed: "false" });
      button.dataset.number = sentences.indexOf(sentence);
      return button;
    }),
  );
}

const reason = (flag) => flag.reason + (flag.alternative ? ` Plainer: ${flag.alternative}` : "");

/** Return a flag's kind, words and reason, and the sentences of `source` that show the fault. */
export function flagView(flag, source) {
  const isLong = [...flag.text].length > LONGEST_QUOTE;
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

/** Return the card under a chosen sentence. The nearest text shows only when the source is out of sight. */
export function cardView(sentence, flags, source, isPartial) {
  const isQuoted = flags.some((flag) => flag.source.length);
  return element(
    "span",
    "card",
    ...flags.map((flag) => element("span", "", ...flagView(flag, source))),
    ...(isQuoted ? [] : [element("span", "reason", verdictOn(sentence, isPartial))]),
    ...(isQuoted ? [] : quotations(shownFor(sentence, flags), source)),
  );
}
