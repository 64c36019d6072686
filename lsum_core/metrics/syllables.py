"""An English word's syllables, counted from its spelling so that a drug's name is counted too."""

import re
import unicodedata

LONGEST_INITIALS = 5  # letters; a longer word in capitals is not spelt out aloud
LONGEST_WORD = 45  # letters; a longer run is no word, and only its start is counted

# Each of these keeps its silent "e" when another word is joined to it, as in "guideline".
_FIRST_WORDS = """base care else fore frame guide home house life pace side some stake there time
    where wide"""
_COMPOUND = re.compile(
    rf"({'|'.join(_FIRST_WORDS.split())})(?!st(?!y)|n[ti]|r[eis])([^aeiou][a-z]{{2,}})"
)
_VOWELS = re.compile(r"[aeiouy]+")
# Each match is a group of vowels that is not sounded.
_SILENT = re.compile(
    r"(?<=[^aeiouy])(?<![^aeiouylrw]l)(?<![bcgtv]r)e$"  # dose, but not table or litre
    r"|(?<=[^aeiouytd])(?<![^aeiouylrw]l)(?<![bcdgt]r)ed(?=$|ly$)"  # dosed, but not treated
    r"|(?<=[^aeiouycgsxz])(?<![^aeiouylrw]l)(?<![cs]h)(?<![bcgtv]r)es$"  # rates, but not doses
    r"|(?<=[gq])ue[sd]?$(?<!argue)(?<!argue[sd])"  # fatigue
    r"|(?<=[aeiouy][^aeiouy])e(?=ly$|ness|less|ful|(?<!ele)ments?$|ty$(?<=[fn]ety))"  # safely
    r"|(?<=[aeiouy][nrdl][cgs])e(?=ly$|ness|less|ful|ments?$)"  # largely
    r"|(?<=ic)a(?=lly$)|(?<=^ev)e(?=ry)"
)
# Each match is a syllable that counting groups of vowels misses.
_EXTRA = re.compile(
    r"(?<![cts])i(?=a(?!ge))|(?<=[cts])i(?=at|a[cz]|asi|an?g|am|ab|a$(?<![st]ia))"  # trial
    r"|(?<![cgstxnv])(?<!ll)(?<!sh)i(?=o)|(?<=[cgstxnv])i(?=o(?![nur]))|(?<=v)i(?=ous)"  # period
    r"|i(?=u)|(?<![cgp])e(?=o)|(?<=[^aeiou]g)e(?=ou$)|(?<![gq])u(?=[ao])"  # sodium, video, usual
    r"|(?<=[a-z]{2})e(?=a$)|(?<=[a-z][^vpsh])e(?=as$|al$)"  # area
    r"|(?<=cr)e(?=at[eio])"  # create
    r"|(?<=gen)e(?=it)|(?:(?<=tra)|(?<=tro))(?=inte|ute)|(?<=qu)i(?=et)"  # quiet
    r"|(?<=[aeiouy])(?<![gq]u)(?=ings?$)"  # being
    r"|(?<=[aeiou])y(?=[aeiou])(?!e[sd]?$|ings?$)|(?<=[^aeiou])y(?=[aeou])(?!e[sd]?$)"  # myopia
    r"|(?<=[^aeiouct])i(?=e(?:rs?$|st$|t|nt|nc))(?<!fri)|(?<=sci)(?=en)|(?<=soci)(?=et)"  # diet
    r"|(?<=[aeiouy]s)ms?$|thms?$|(?<=[^aeiou])n't$(?<!an't)"  # autism, rhythm, didn't
    r"|^re(?=[aiu](?:ct|ss|dm|l[ii]|n[ft]|mb|se))|^pre(?=[eo])|^co(?=[eo](?:x|rd|per|ff))"  # react
    r"|(?<![gq])u(?=e[nt]|i[dnt][a-z]{0,1}$(?<!ruit)(?<!uits)(?<!suit)(?<!cuit))"  # fluid
    r"|o(?=ic|ag|ana)(?!ice)|a(?=o)"  # benzoic, aorta
)
_IRREGULAR = {"diabetes": 4, "herpes": 2, "business": 2, "maybe": 2, "recipe": 3, "acne": 2}


def syllables(word: str) -> int:
    """Return the syllables of a word, which may have hyphens. A number counts as one."""
    word = word.replace("\u2019", "'").replace("é", "ey")  # An accent is never silent.
    plain = unicodedata.normalize("NFD", word).encode("ascii", "ignore")
    return max(1, sum(map(_of_part, re.findall(r"[A-Za-z]+(?:'t)?", plain.decode()))))


def _of_part(part: str) -> int:
    word = part[:LONGEST_WORD].lower()
    if not (groups := len(_VOWELS.findall(word))):
        letters = part.removesuffix("s")  # "RCTs" is spelt out, and the "s" of "child's" is not.
        return len(letters) if letters.isupper() and len(letters) <= LONGEST_INITIALS else 0
    if compound := _COMPOUND.fullmatch(word):
        return 1 + _of_part(compound[2])
    count = groups - len(_SILENT.findall(word)) + len(_EXTRA.findall(word))
    return _IRREGULAR.get(word, max(1, count))
