"""tests/library/test_interface.c freezes the library's interface. This keeps it whole."""

import re

import shipped
from support import ROOT, run

FROZEN = (ROOT / "tests/library/test_interface.c").read_text()
HEADER = re.sub(r"/\*.*?\*/", "", shipped.HEADER.read_text(), flags=re.S)


def test_every_function_constant_and_field_of_the_header_is_frozen():
    assert set(re.findall(r"FUNCTION\(\s*(tractfs_\w+)", FROZEN)) == shipped.FUNCTIONS
    assert set(re.findall(r"\bTRACTFS_\w+", HEADER)) - set(re.findall(r"TRACTFS_\w+", FROZEN)) == {
        "TRACTFS_H", "TRACTFS_API", "TRACTFS_BUILD"}
    structures = re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, re.S)
    assert {name: len(re.findall(rf"FIELD\(\s*{name},", FROZEN)) for name, _ in structures} == {
        name: fields.count(";") for name, fields in structures}


def test_the_shared_library_keeps_the_soname_that_games_have_linked():
    shipped.make("library")
    dynamic = run("objdump", "-p", shipped.BUILD / "libtractfs.so").stdout
    assert re.findall(r"SONAME +(\S+)", dynamic) == ["libtractfs.so.1"]
