"""Research corpora with layouts of their own, most of which spread a document over files."""

import json
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import zip_longest

from lsum_core.documents.document import Document, Section, paper
from lsum_core.documents.markup import plain, records
from lsum_core.documents.streams import File, fetched, lines_of, refusing_malformed, whole_text
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.text.headings import numbered_level, role_of
from lsum_core.text.normalize import normalize

CITATIONS_FILE = "citing_sentences_annotated.json"
LAYSUMM_FILE = re.compile(r"(?:(.+)_)?(FULLTEXT|ABSTRACT|LAYSUMM)(?:-(.+?))?(?i:\.txt)?")
_ALIGNED_FILE = re.compile(r"(.+\.)(source|target|doi)(\.gz)?")


def main_file(file: Location, listed: Container[Location] = ()) -> Location:
    """Return the file whose reader also reads this one. For most, that is the file itself.

    The `listed` files are known to exist, which saves a request to an object store.
    """
    main = file
    if _ALIGNED_FILE.fullmatch(file.name):
        main = file.parent / _aligned_name(file, "source")
    elif LAYSUMM_FILE.fullmatch(file.name):
        main = file.parent / _laysumm_name(file, "FULLTEXT")
    elif file.parent.name in ("Documents_xml", "summary"):
        main = file.parent.parent / CITATIONS_FILE
    return main if main != file and (main in listed or main.is_file()) else file


def may_have_companions(file: File) -> bool:
    """Return whether the name is that of a layout whose reader looks for other files nearby."""
    patterns = (LAYSUMM_FILE, _ALIGNED_FILE)
    return file.name == CITATIONS_FILE or any(each.fullmatch(file.name) for each in patterns)


def _beside(file: File, name: str) -> File | None:
    """Return the file of this name in the same folder, if there is one."""
    if name == file.name:
        return fetched(file)
    if isinstance(file, Location) and (other := file.parent / name).is_file():
        return fetched(other)
    return None


def _aligned_name(file: File, kind: str) -> str:
    return _ALIGNED_FILE.sub(rf"\1{kind}\3", file.name)


def read_aligned(source: File, name: str) -> Iterator[Document]:
    """Read NAME.source, with each line's summary from NAME.target and its DOI from NAME.doi."""
    files = {"source": fetched(source)}
    for kind in ("target", "doi"):
        if (other := _aligned_name(source, kind)) != source.name and (
            file := _beside(source, other)
        ):
            files[kind] = file
    counts = {
        file: max((n for n, line in enumerate(lines_of(file), 1) if line.strip()), default=0)
        for file in files.values()
    }
    if len(set(counts.values())) > 1:
        sizes = " and ".join(f"{file} has {count:,}" for file, count in counts.items())
        raise UserError(f"The files' lines must match one to one, but {sizes}.")
    for number, lines in enumerate(zip_longest(*map(lines_of, files.values()), fillvalue=""), 1):
        row = dict(zip(files, map(normalize, lines), strict=True))
        if any(row.values()):
            dois = (row["doi"],) if row.get("doi") else ()
            place = f"{source}, line {number}"
            summary = row.get("target", "")
            yield Document(f"{name}:{number}", row["source"], summary, place, identifiers=dois)


def read_story(file: File, name: str) -> Document:
    """Read one of the original files of CNN/Daily Mail."""
    article, *highlights = re.split(r"(?m)^@highlight[ \r]*$", whole_text(file))
    summary = normalize("\n".join(highlights))
    return Document(name, normalize(article), summary, str(file), identifiers=(name,))


def read_scisummnet(citations: Location) -> Document:
    """Read a ScisummNet paper as Yu et al. do: its abstract and the chosen citing sentences."""
    folder, name = citations.parent, citations.parent.name
    title, abstract = "", ""
    for root in records(folder / "Documents_xml" / f"{name}.xml", ["PAPER"]):
        title, abstract = plain(root.find("S")), " ".join(map(plain, root.iterfind("ABSTRACT/S")))
    with refusing_malformed(citations, "list of citing sentences"):
        chosen = (each for each in json.loads(whole_text(citations)) if each["keep_for_gold"])
        citing = normalize("\n".join(each["clean_text"] for each in chosen))
    gold = folder / "summary" / f"{name}.gold.txt"
    parts = (Section("Abstract", normalize(abstract)), Section("Citing sentences", citing))
    document = paper(
        name,
        str(folder),
        (part for part in parts if part.text),
        title=title,
        summary=normalize(whole_text(gold)) if gold.is_file() else "",
        identifiers=[name],
    )
    notes = () if parts[0].text else ("No abstract was found, so only citing sentences are used.",)
    return replace(document, text=normalize(f"{abstract}\n{citing}"), notes=notes)


def _laysumm_name(file: File, kind: str) -> str:
    """Return the name of the same paper's FULLTEXT, ABSTRACT or LAYSUMM file."""
    found = LAYSUMM_FILE.fullmatch(file.name)
    assert found
    return file.name[: found.start(2)] + kind + file.name[found.end(2) :]


def is_laysumm(file: File) -> bool:
    return bool(LAYSUMM_FILE.fullmatch(file.name)) and "PARAGRAPH" in map(str.strip, lines_of(file))


def read_laysumm(file: File) -> Document:
    """Read a paper of CL-LaySumm 2020. Those of its test set have no lay summary."""
    found = LAYSUMM_FILE.fullmatch(file.name)
    assert found
    (doi, title, body), (_, short_title, abstract), (_, _, summary) = (
        _parse_laysumm(_beside(file, _laysumm_name(file, kind)))
        for kind in ("FULLTEXT", "ABSTRACT", "LAYSUMM")
    )
    name = found[1] or found[3] or (file.parent.name if isinstance(file, Location) else file.name)
    sections = [Section("", section.text) for section in abstract]
    sections += [
        s for s in body if role_of(s.heading) not in ("abstract", "references", "back matter")
    ]
    document = paper(
        name,
        str(file),
        sections,
        title=title or short_title,
        summary="\n".join(section.text for section in summary),
        identifiers=[doi],
    )
    return replace(document, id=name)


def _parse_laysumm(file: File | None) -> tuple[str, str, list[Section]]:
    """Return a file's DOI, title and sections. A tag stands alone on a line, above its text."""
    content = normalize(whole_text(file)) if file else ""
    opening, *pieces = re.split(r"(?m)^(TITLE|SECTION|PARAGRAPH)$", content)
    title = ""
    sections: list[tuple[str, list[str]]] = [("", [])]
    for tag, lines in zip(pieces[::2], pieces[1::2], strict=True):
        text = " ".join(lines.split())
        if tag == "SECTION":
            sections.append((text, []))
        elif tag == "TITLE" and not title:
            title = text
        elif text:
            sections[-1][1].append(text)
    found = [Section(h, "\n".join(ps), numbered_level(h) or 1) for h, ps in sections if h or ps]
    return opening.partition("\n")[0], title, found
