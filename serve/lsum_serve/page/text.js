// Texts and their spans. Spans count code points, where JavaScript's strings count UTF-16 units.

const LONGEST_HEADING = 80;
const BULLET = /^\s*[-*•·–]\s+/;
const NUMBERED = /^\s*(\d+|[a-z])[.)]\s+/;

export const length = (text) => [...text].length;

export const cut = (text, { start, end }) => [...text].slice(start, end).join("");

export const overlap = (one, other) => one.start < other.end && other.start < one.end;

export const spliced = (text, { start, end }, words) => cut(text, { start: 0, end: start }) + words + cut(text, { start: end });

/** Return each line that has text, with its span and its style: heading, bullet or text. */
export function linesOf(text) {
  let start = 0;
  const lines = text.split("\n").map((line) => {
    const span = { start, end: start + length(line) };
    start = span.end + 1;
    return { ...span, text: line };
  }).filter((line) => line.text.trim());
  const isShort = (line) => line && line.text.length <= LONGEST_HEADING && !/[.,;!]\W*$/.test(line.text);
  const isItem = (line) => line && (BULLET.test(line.text) || NUMBERED.test(line.text));
  const isProse = (line) => line && !isShort(line) && !isItem(line);
  const opensList = (line) => line?.text.trim().endsWith(":");
  let inList = false; // A list may have no marks, under a colon or under a heading.
  return lines.map((line, at) => {
    const [before, next] = [lines[at - 1], lines[at + 1]];
    const isQuestion = /\?\s*$/.test(line.text);
    const isTitle = !at && !/[.,;!:]\W*$/.test(line.text) && !isItem(line) && isShort(next) && next.text.endsWith("?");
    const isBareItem = isShort(line) && !isQuestion && !opensList(line) && (inList || (isShort(before) && !isItem(before) && isShort(next) && !isItem(next)));
    const isNumbered = NUMBERED.test(line.text) && isProse(next) && !isItem(before);
    const leadsIn = opensList(line) && (isItem(next) || isShort(next));
    const isHeading = isShort(line) && next && (isNumbered || !isItem(line)) && !isBareItem && !leadsIn;
    inList = opensList(line) || isBareItem;
    return { ...line, style: BULLET.test(line.text) ? "bullet" : isHeading || isTitle ? "heading" : "text" };
  });
}

export const withoutBullet = (line) => line.replace(BULLET, "");

/** Return a sentence's span without the mark of its list. */
export function wordsOf(text, span) {
  const [mark] = cut(text, span).match(BULLET) ?? cut(text, span).match(NUMBERED) ?? [""];
  return { start: span.start + length(mark), end: span.end };
}

/** Return what moves a span from one text to its edited version. A span that was deleted gives null. */
export function mover(before, after) {
  const [old, now] = [[...before], [...after]];
  let [head, tail] = [0, 0];
  while (head < Math.min(old.length, now.length) && old[head] === now[head]) head++;
  while (tail < Math.min(old.length, now.length) - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [until, shift] = [old.length - tail, now.length - old.length];
  return (span) => {
    if (span.start === span.end) return { ...span, start: now.length, end: now.length }; // An omission stays at the end.
    const start = span.start >= until ? span.start + shift : Math.min(span.start, head);
    const end = span.end <= head ? span.end : Math.max(span.end, until) + shift;
    const isGone = start >= end || (head <= span.start && span.end <= until);
    return isGone ? null : { ...span, start, end };
  };
}
