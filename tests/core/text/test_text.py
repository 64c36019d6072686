import pickle
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.text.length import within_words
from lsum_core.text.normalize import composed, normalize
from lsum_core.text.prose import prose_sentences, prose_spans
from lsum_core.text.sentences import ParsedText, sentence_spans, split_sentences
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, encode_source

PIECES = ["The", "trial", "found.", "0.75", "e.g.", "(RR", "</s>", "<mask>", "\n", " ", "é", "?"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=60).map(" ".join)


@pytest.fixture(scope="module")
def tokenizer(tiny_bart):
    return Tokenizer.load(tiny_bart)


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("MD \u20100.5, \u22123", "MD -0.5, -3"),
        ("10² cells, ½ dose", "10² cells, ½ dose"),
        ("Title \r\n\r\n  Body\u00a0text\t \n", "Title\nBody text"),
        ("hy\u00adphen\x00\ud800", "hyphen"),
    ],
)
def test_normalising_keeps_numbers_and_line_breaks(raw, clean):
    assert normalize(raw) == clean


@given(texts)
def test_normalising_twice_changes_nothing(text):
    assert normalize(normalize(text)) == normalize(text)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Deaths fell (RR 0.75).", "12 trials agreed."],
        ["As in Li et al. [2004], E. coli grew.", "See Fig. 2 for drug vs. Placebo."],
        ['They asked "Does it work?"', "It does."],
        ["We gave vitamin D.", "Nothing changed."],
        ["The U.S. Army gave i.v. mAb.^3,4", "mRNA rose.[5]", "p53 fell (Suppl. Table 2)."],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == prose_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It ran from 3 Sept. 2011 to Feb. 2014.", "It ended in Oct.", "Nobody left."],
        ["Fever from S. Paratyphi and resistant E. Coli fell.", "Dr J. R. Okafor led it."],
        ["Some took drug A.", "Others had hepatitis B.", "Deaths were rare."],
        ["They were treated with X.", "The rest had i.v. Ringer's lactate b.i.d.", "It helped."],
        ["Acme Inc. (Leeds) sold it in the U.S.", "We did not."],
        ["1. Itch is common.¹²", "Sleep suffers.3,4", "Mood does too.[5, 6]", "We looked."],
    ],
)
def test_sentences_as_a_reader_sees_them(sentences):
    assert prose_sentences(" ".join(sentences)) == sentences


def test_a_stop_needs_no_space_after_it():
    sentences = ["It fell (P = 0.04).", "Did it last?", "A third had HIV.", "We saw 12.", "It did."]
    assert prose_sentences("".join(sentences)) == sentences
    whole = "A Ph.D student of St.John's read ClinicalTrials.Gov, e.g.Trial 4.5, in the U.S.Army."
    assert prose_sentences(whole) == [whole]


def test_the_splitter_of_models_keeps_its_faults_since_stored_tokens_depend_on_them():
    assert split_sentences("In Feb. 2014 it ended.We left.") == [
        "In Feb.",
        "2014 it ended.We left.",
    ]


@given(texts | st.lists(st.sampled_from([*PIECES, "S.", "1.", ".", "[2]", "•"])).map("".join))
def test_a_readers_sentences_lose_only_white_space(text):
    assert "".join("".join(prose_sentences(text)).split()) == "".join(text.split())
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in prose_spans(text))


def test_a_line_break_ends_a_sentence():
    assert split_sentences("Main results\nwe found none") == ["Main results", "we found none"]


@given(texts)
def test_sentences_lose_only_white_space(text):
    assert " ".join(split_sentences(text)).split() == text.split()
    assert all(text[start:end] == text[start:end].strip() for start, end in sentence_spans(text))


@given(texts.map(normalize))
def test_tokens_by_sentence_equal_the_whole_texts_and_decode_to_it(tokenizer, text):
    source = encode_source(ParsedText(text), tokenizer, InputSettings(max_tokens=10**6))
    tokens = [token for sentence in source.sentences for token in sentence]
    assert tokens == tokenizer.encode(text)
    assert tokenizer.decode(tokens) == text


@given(texts.map(normalize))
def test_a_space_before_tokens_gives_those_of_the_text_with_that_space(tokenizer, text):
    assert tokenizer.after_a_space(tokenizer.encode(text)) == tokenizer.encode(" " + text)


def test_special_tokens_in_a_text_are_text_in_a_worker_too(tokenizer):
    tokens = pickle.loads(pickle.dumps(tokenizer)).encode("a </s> <mask> <s>")
    assert not {tokenizer.bos, tokenizer.eos, tokenizer.mask} & set(tokens)


@given(texts.map(normalize).filter(bool), st.integers(8, 60), st.booleans())
def test_truncating_keeps_the_start_and_says_if_it_cut(tokenizer, text, limit, markers):
    settings = InputSettings(max_tokens=limit, sentence_markers=markers, overflow="truncate")
    source = encode_source(ParsedText(text), tokenizer, settings)
    whole = tokenizer.encode(text)
    kept = [token for token in source.tokens if token not in (tokenizer.bos, tokenizer.eos)]
    assert (source.tokens[0], source.tokens[-1]) == (tokenizer.bos, tokenizer.eos)
    assert kept == whole[: len(kept)]
    assert source.truncated == (kept != whole)
    assert (limit - 1 if source.truncated else 0) <= len(source.tokens) <= limit
    assert source.tokens.count(tokenizer.bos) == (len(source.sentences) if markers else 1)


@pytest.mark.parametrize(
    ("text", "most", "unfinished", "kept"),
    [
        ("Title\nIt works. It is safe.", 6, False, "Title\nIt works. It is safe."),
        ("Title\nIt works. It is safe.", 5, False, "Title\nIt works."),
        ("It works.\nIs it safe\nYes it is.", 6, False, "It works."),
        ("It works.\nIs it safe?\nYes it is.", 6, False, "It works."),
        ("Is it safe?\nYes it is.", 4, False, "Is it safe?"),
        ("It works. The ratio was 0.", 9, True, "It works."),
        ("It works in most people.", 3, False, "It works in"),
        ("", 3, True, ""),
    ],
)
def test_a_limit_in_words_ends_on_a_whole_sentence(text, most, unfinished, kept):
    assert within_words(text, most, unfinished=unfinished) == kept


@given(st.text(" \n.?aA1"), st.integers(1, 6), st.booleans())
def test_what_is_within_a_limit_is_the_texts_start(text, most, unfinished):
    kept = within_words(text, most, unfinished=unfinished)
    assert text.startswith(kept) and len(kept.split()) <= most
    assert bool(kept.split()) == bool(text.split())


@given(st.lists(st.text(max_size=25)).map(" ".join), st.sampled_from(["NFC", "NFKC"]))
def test_writing_is_composed_as_unicode_says(text, form):
    assert composed(form, text) == unicodedata.normalize(form, text)


def test_a_long_run_of_accents_is_sorted_only_thirty_at_a_time():
    above, below = "\u0301", "\u0316"
    assert normalize("x" + (above + below) * 15_000) == "x" + (below * 15 + above * 15) * 1000
