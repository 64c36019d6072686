// The ways in which a finished summary leaves the page.

import * as api from "./api.js";
import { element } from "./marks.js";
import { keep, say } from "./screen.js";
import { linesOf, withoutBullet } from "./text.js";
import { work } from "./work.js";

function saved(summary, message) {
  work.draft = { ...work.draft, saved: summary };
  say(message);
  keep();
}

function download(blob, ending, summary) {
  const { name, title } = work.draft.paper;
  const stem = (name?.replace(/\.\w+$/, "") || title).replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60);
  const [href, file] = [URL.createObjectURL(blob), `${stem && `${stem}-`}${ending}`];
  Object.assign(element("a"), { href, download: file }).click();
  URL.revokeObjectURL(href);
  saved(summary, `Downloaded ${file}.`);
}

export async function copy() {
  const { summary } = work.draft;
  if (!navigator.clipboard) throw new Error("A browser copies only over HTTPS. Download the text instead.");
  await navigator.clipboard.writeText(summary).catch(() => {
    throw new Error("The browser did not allow copying. Download the text instead.");
  });
  saved(summary, "Copied.");
}

export function asText() {
  download(new Blob([work.draft.summary], { type: "text/plain" }), "summary.txt", work.draft.summary);
}

export async function asWord() {
  const { summary, paper } = work.draft;
  const paragraphs = linesOf(summary).map(({ text, style }, at) => ({
    style: !at && text === paper.title ? "title" : style,
    text: withoutBullet(text).trim(),
  }));
  download(await api.word(paragraphs), "summary.docx", summary);
}

/** Download a line of JSON, which `lsum run --data` reads as an editor's version of that paper's summary. */
export function asPair() {
  const { paper, summary, written, writer, isPartial } = work.draft;
  if (isPartial && summary === written) throw new Error("This draft is unfinished. Complete it, or write it again, before you save it for training.");
  const textOf = (part) => paper.sections.filter((each) => each.part === part);
  const pair = {
    ...(paper.id && { id: paper.id }),
    title: paper.title,
    text: textOf("abstract").map((each) => each.text).join("\n"),
    body_sections: textOf("body").map(({ heading, text, level }) => ({ heading, text, level })),
    summary,
    lsum_review: writer && summary === written ? "approved" : "edited",
  };
  download(new Blob([`${JSON.stringify(pair)}\n`], { type: "application/jsonl" }), "pair.jsonl", summary);
}
