// The writer's work, which is kept in this tab's own storage, so that a reload loses nothing.

import { cut, mover, overlap } from "./text.js";

const STORED = "lsum work";
const FORMAT = 1;

export const PARTIAL = "This is only the start of a draft.";

export const work = {
  format: FORMAT,
  state: "empty", // or own, waiting, writing, checked or editing
  fields: {}, // what is typed in each field, but never the key
  file: null, // an uploaded paper, as /v1/read gave it, with its `name`
  draft: null, // see `newDraft`
  earlier: [], // the drafts that Undo goes back to
};

/** Return a draft of a paper, from a reply of /v1/summarize or /v1/check, or from a part of one. */
export function newDraft(paper, reply, writer) {
  const { summary, source, unseen = [], unselected = "", notes = [], flags = [], evidence = [] } = reply;
  const guarded = flags.filter((flag) => flag.kind === "guarded").map((flag) => {
    const sentences = evidence.filter((sentence) => overlap(sentence, flag));
    const around = { start: sentences[0].start, end: sentences.at(-1).end };
    return { flag, text: cut(summary, around), start: around.start };
  });
  return {
    ...{ paper, summary, source, unseen, unselected, notes, flags, evidence, writer },
    isPartial: Boolean(reply.isPartial), // whether the writing was stopped or cut off
    grades: reply.grades ?? { source: {}, summary: {} },
    not_checked: reply.not_checked ?? [],
    guarded, // the number guard's flags and their sentences, kept since no check finds them again
    written: summary, // as it was before any edit
    saved: summary, // as it was last copied or downloaded
    offered: summary, // as it was after the last change by a button
    isChecked: false, // whether this very text has had every check that the writer asked for
    seen: [], // the keys of the flags that the writer has dealt with
  };
}

export function wholeSource({ source, unselected, paper: { title } } = work.draft) {
  return [source, unselected, !source.includes(title) && `Title: ${title}`].filter(Boolean).join("\n");
}

export const hasUnsavedEdits = () => Boolean(work.draft) && work.draft.summary !== work.draft.saved;

/** Change the draft's text. Its marks move with their words until the next check. */
export function setText(summary) {
  const { draft } = work;
  const move = mover(draft.summary, summary);
  const [flags, evidence] = [draft.flags, draft.evidence].map((spans) => spans.map(move).filter(Boolean));
  work.draft = { ...draft, summary, flags, evidence, isChecked: false };
}

/** Let Undo come back to the draft as it is now. */
export function remember() {
  if (work.draft) work.earlier = [...work.earlier.slice(-19), work.draft];
}

/** Return the draft's flags, each with its `key` and `isSeen`. An edit of its sentence makes one new. */
export function flagsOf({ flags, evidence, summary, seen } = work.draft) {
  return flags.map((flag) => {
    const sentence = evidence.find((each) => overlap(each, flag));
    const around = sentence ? [cut(summary, sentence), flag.start - sentence.start] : [];
    const key = JSON.stringify([flag.kind, flag.reason, ...around]);
    return { ...flag, key, isSeen: seen.includes(key) };
  });
}

/** Store the work, and return whether there was room for it. */
export function store() {
  for (const earlier of [work.earlier.slice(-3), []]) {
    try {
      sessionStorage.setItem(STORED, JSON.stringify({ ...work, earlier }));
      return true;
    } catch {} // A browser may refuse storage, or have too little for several long papers.
  }
  return false;
}

export function restore() {
  try {
    const stored = JSON.parse(sessionStorage.getItem(STORED));
    if (stored?.format === FORMAT) Object.assign(work, stored);
  } catch {} // The page then starts empty.
}
