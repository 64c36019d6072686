import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.errors import UserError
from lsum_core.objectives.augment import Augmenter, AugmentSettings, may_replace

FIXED = [
    "not",
    "never",
    "no",
    "without",
    "twelve",
    "12",
    "0.75",
    "half",
    "1,234",
    "didn't",
    "twofold",
]
FIXED += ["unsafe", "insufficient", "harmless", "unless", "higher", "increased", "reduced", "women"]
LOOSE = ["big", "Big", "trial", "(trial),", "drug.", "{}", "HIV"]


def augmenter(folder, text, synonyms=None, vectors=None, **settings):
    for name, content in {"synonyms": synonyms, "vectors": vectors}.items():
        if content is not None:
            (folder / name).write_bytes(content.encode())
            settings[name] = str(folder / name)
    return Augmenter.for_texts([text], AugmentSettings(**settings))


def test_nine_copies_each_have_a_ninth_of_the_words_replaced(tmp_path):
    text = "\n".join(["Big trial of the big drug in big towns."] * 4)
    made = augmenter(tmp_path, text, "big,large\ntrial,study\ndrug,medicine\n")
    copies = list(made.variants(text))
    assert len(set(copies)) == 9 and copies == list(made.variants(text))
    swaps = {("Big", "Large"), ("big", "large"), ("trial", "study"), ("drug", "medicine")}
    for copy in copies:
        changed = [
            pair for pair in zip(text.split(), copy.split(), strict=True) if len(set(pair)) > 1
        ]
        assert len(changed) == 4 and set(changed) <= swaps and copy.count("\n") == 3


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    """Its list offers every word for every other."""
    words = [*FIXED, "big", "trial", "drug", "hiv", "plain"]
    listed = "\n".join(";".join([word, *words]) for word in words)
    return augmenter(tmp_path_factory.mktemp("eager"), " x ".join(words), listed, share=1)


@given(st.lists(st.sampled_from(FIXED + LOOSE), min_size=1))
def test_numbers_their_units_negations_and_directions_neither_go_nor_come(eager, words):
    for copy in eager.variants(" ".join(words)):
        for before, old, new in zip(["", *words], words, copy.split(), strict=False):
            if old in FIXED or before in ("twelve", "12", "0.75"):
                assert new == old
            else:
                assert re.sub(r"^\(|[).,]*$", "", new.lower()) not in FIXED


@pytest.mark.parametrize(
    ("word", "other"),
    [("safe", "unsafe"), ("safe", "harmless"), ("toxic", "non-toxic"), ("bad", "not good")],
)
def test_a_negated_form_is_no_synonym(word, other):
    assert not may_replace(word, other)


def test_a_word_with_no_synonym_takes_its_nearest_allowed_neighbour(tmp_path):
    vectors = "drug 1 0\nat home 1 0\nthree 1 0.01\npill 9 1\nbig 0 1\nhuge 0.1 1\n"
    made = augmenter(tmp_path, "big drug mouse", "big,large", vectors)
    assert made.synonyms == {"big": ["large"], "drug": ["pill"]}


@pytest.mark.parametrize(
    "listed", ['\ufeffMy list\r\n\r\nWord;Synonym\r\n"Big"; "Large"\r\n', "big\tlarge\t\t"]
)
def test_a_list_as_users_save_it(tmp_path, listed):
    assert augmenter(tmp_path, "big", listed).synonyms == {"big": ["large"]}


def test_wordnet_gives_the_commonest_sense(tmp_path):
    for name in (
        f"{kind}.{part}" for kind in ("index", "data") for part in ("noun", "verb", "adj", "adv")
    ):
        (tmp_path / name).write_text("  1 A licence\n")
    (tmp_path / "index.noun").write_text("sound n 1 0 1 1 00000010\n")
    (tmp_path / "data.noun").write_text("00000010 07 n 02 sound 0 noise 0 000 | what is heard\n")
    (tmp_path / "index.adj").write_text("sound a 2 1 & 2 2 00000020 00000010\n")
    (tmp_path / "data.adj").write_text("00000020 00 s 03 sound 0 well_made(p) 0 Fit 0 000 | firm\n")
    made = Augmenter.for_texts(["sound"], AugmentSettings(synonyms=str(tmp_path)))
    assert made.synonyms == {"sound": ["well made"]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"synonyms": "big\nlarge\n"}, "lists no synonyms"),
        ({"vectors": "big 1 2\nlarge 1\n"}, "GloVe"),
        ({"vectors": ""}, "GloVe"),
        ({"synonyms": "tall,high"}, "no word of the training data"),
    ],
)
def test_bad_sources(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        augmenter(tmp_path, "big", **files)
