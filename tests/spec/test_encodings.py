"""Users' text arrives as it was typed, whichever editor saved the file."""

import pytest

from rackwright.core.errors import BadInputError
from rackwright.document.text import decode

WORDS = {
    "cp1252": ["Größe", "localização", "año", "à côté", "25 °C", "“new”"],
    "gbk": ["机柜", "北京机房"],
    "shift_jis": ["東京のラック"],
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"], ("Größe", "机柜")),
}


@pytest.mark.parametrize("layout", ["name,notes\nn1,{}\n", "version: 1\ndescription: {}\n"])
@pytest.mark.parametrize(("encoding", "word"), [(e, w) for e in WORDS for w in WORDS[e]])
def test_one_word_is_enough(layout, encoding, word):
    text = layout.format(word)
    assert decode(text.replace("\n", "\r\n").encode(encoding), "f") == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_only_accent_may_be_at_the_end_of_a_long_file(encoding):
    text = "node,10.0.0.1,R1\n" * 20_000 + "Größe\n"
    assert decode(text.encode(encoding), "f") == text


def test_a_named_encoding_is_obeyed_or_refused():
    assert decode("стойка".encode("cp1251"), "f", "cp1251") == "стойка"
    assert decode("name".encode("utf-8-sig"), "f", "UTF-8") == "name"
    with pytest.raises(BadInputError, match="f:2: is not utf-8 text"):
        decode("a\nGröße".encode("cp1252"), "f", "utf-8")
    with pytest.raises(BadInputError, match="no encoding 'klingon'"):
        decode(b"a", "f", "klingon")


def test_a_picture_is_not_text():
    with pytest.raises(BadInputError, match="is not a text file"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "f")
