"""`spile cds check`: what parses, and what is said about what does not."""

import pytest

from tests.support.program import CHECKOUT, FAILED

VIEW = "define view entity V as select from t "

# Every kind of definition. The fuzzer starts from these too.
VALID = CHECKOUT / "tests" / "fuzz" / "cds_parser"

# For each text: the line and column of the mistake, and words of the message.
INVALID = {
    "empty": ("", "1:1", "expected a definition"),
    "missing_comma": (VIEW + "{\r\n  key a\r\n  b }", "3:3", "expected `,` or `}`, but found `b`"),
    "columns_count_characters": ("\ufeff/* äö */ define vue V", "1:17", "`vue`"),
    "cut_short": (VIEW + "{ a,\n\n", "1:43", "the end of the text"),
    "open_quote": (VIEW + "{\n'a as b\n}", "2:1", "not closed"),
    "open_comment": (VIEW + "\n/* { a }", "2:1", "never closed"),
    "stray_character": (VIEW + "{\na ? b }", "2:3", "no meaning"),
    "join_without_on": (VIEW + "join u\n{ a }", "2:1", "`on`"),
    "value_as_condition": (VIEW + "{ a }\nwhere a and b = 1", "2:9", "a comparison"),
    "condition_as_value": (VIEW + "{\n(a = 1) as b }", "2:4", "a condition"),
    "text_after_the_end": (VIEW + "{ a };\nmore", "2:1", "the end of the definition"),
    "deep_parentheses": (VIEW + "{ " + "(" * 50_000, "1", "200 levels"),
    "long_sum": (VIEW + "{ a" + " + a" * 50_000 + " as b }", "1", "200 levels"),
    "sums_in_sums": (VIEW + "{ " + "(a + " * 20 + "a" + (" + a" * 100 + ")") * 20 + " as b }", "1", "200 levels"),
    "deep_annotation": ("@A: " + "[" * 50_000, "1", "200 levels"),
    "long_name": (VIEW + "{ " + "a" * 121 + " }", "1", "120 characters"),
    "too_long": (VIEW + "{ a }" + " " * 2**20, "1:1", "1,048,576 bytes"),
}


@pytest.fixture
def check(spile, tmp_path):
    def run(texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.ddls.asddls").write_bytes(text if isinstance(text, bytes) else text.encode())
        return spile.run("cds", "check", *(tmp_path / f"{name}.ddls.asddls" for name in texts))

    return run


def test_every_kind_of_definition_is_accepted(spile):
    assert spile.json("cds", "check", VALID) == {"files": len(list(VALID.iterdir())), "mistakes": []}


def test_byte_order_mark_line_ends_and_letter_case_do_not_matter(check):
    text = "\ufeff// é\r\nDEFINE View V AS\r\nSelect FROM t { KEY a -- }\r\n, b /* , */ };\r\n"
    assert "1 file, no mistakes" in check({"windows": text}).assert_done().stdout


@pytest.mark.usefixtures("capped")
def test_each_failing_file_gets_one_line_that_says_where_and_why(check):
    result = check({"good": VIEW + "{ a }", **{name: text for name, (text, _, _) in INVALID.items()}})

    assert result.status == FAILED
    lines = result.stdout.splitlines()
    assert len(lines) == len(INVALID)
    for name, (_, place, words) in INVALID.items():
        [line] = [line for line in lines if f"{name}.ddls.asddls:" in line]
        assert f".asddls:{place}:" in line
        assert words in line


def test_another_encoding_is_harmless_in_a_comment_and_refused_in_a_literal(check):
    check({"comment": ("// Größe\n" + VIEW + "{ a }").encode("latin-1")}).assert_done()
    assert "UTF-8" in check({"literal": (VIEW + "{ 'Größe' as a }").encode("latin-1")}).stdout
