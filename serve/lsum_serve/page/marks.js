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

export function flagView(flag) {
  const isLong = [...flag.text].length > LONGEST_QUOTE;
  const quote = isLong ? `${cut(flag.text, { start: 0, end: LONGEST_QUOTE })}…` : flag.text;
  return [
    element("span", `kind ${flag.kind}`, flag.kind.replaceAll("_", " ")),
    element("span", "", element("b", "", quote), " ", element("span", "reason", reason(flag))),
  ];
}

/** Return the card under a chosen sentence. Its quotations show only when the source is out of sight. */
export function cardView(flags, quotations) {
  const count = quotations.length;
  const drawsOn = count
    ? `This draws on ${count} ${count > 1 ? "sentences" : "sentence"} of the source.`
    : "No sentence of the source matches this.";
  const isSaid = flags.some((flag) => flag.kind === "unsupported");
  return element(
    "span",
    "card",
    ...flags.map((flag) => element("span", "", ...flagView(flag))),
    ...(isSaid ? [] : [element("span", "reason", drawsOn)]),
    ...quotations.map((text) => element("q", "", text)),
  );
}
