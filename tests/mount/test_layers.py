"""The lint's check of the layers passes what is allowed, and names what is not."""

import pytest

from support import ROOT, run

CHECK = ROOT / "scripts/check-layers"


def check(work, source, included, status):
    (work / source).parent.mkdir(parents=True)
    (work / source).write_text(f"#include <stdio.h>\n#include {included}\n")
    return run(CHECK, cwd=work, status=status).stderr


@pytest.mark.parametrize("source, included", [
    ("core/live/a.c", '"core/live/b.h"'),
    ("core/live/a.c", '"core/blobs/b.h"'),
    ("core/live/a.c", '"core/store.h"'),
    ("core/base/a.c", '"core/os/os.h"'),
    ("core/live/a.c", "<pthread.h>"),
    ("core/os/a.c", "<linux/fs.h>"),
    ("fs/daemon/a.c", "<linux/fs.h>"),
    ("fs/daemon/a.c", '"core/store.h"'),
    ("fs/daemon/a.c", '"core/base/b.h"'),
    ("fs/tracking/a.c", '"fs/games/b.h"')])
def test_a_file_may_include_its_own_layer_and_those_below(work, source, included):
    assert check(work, source, included, status=0) == ""


@pytest.mark.parametrize("source, included, reason", [
    ("core/blobs/a.c", '"core/live/b.h"', "is above core/blobs"),
    ("core/blobs/nested/a.h", '"core/store.h"', "is above core/blobs"),
    ("core/base/a.c", '"core/os/b.h"', "is above core/base"),
    ("core/live/a.c", "<linux/fs.h>", "is not portable"),
    ("core/base/a.h", "<unistd.h>", "is not portable"),
    ("core/transfer/a.c", '"fs/text/b.h"', "is above core/transfer"),
    ("fs/games/a.c", '"fs/tracking/b.h"', "is above fs/games"),
    ("fs/daemon/a.c", '"core/live/b.h"', "is not part of core's interface"),
    ("fs/daemon/a.c", "<core/live/b.h>", "is not part of core's interface"),
    ("fs/daemon/a.c", '"core/base/../live/b.h"', "is in no layer"),
    ("fs/daemon/a.c", '"b.h"', "is in no layer")])
def test_a_wrong_include_fails_with_its_line_and_the_reason(work, source, included, reason):
    said = check(work, source, included, status=1)
    assert said.startswith(f"{source}:2: includes {included[1:-1]}, which {reason}")


def test_a_new_directory_must_be_given_a_place_among_the_layers(work):
    assert "add fs/new to" in check(work, "fs/new/a.c", '"core/store.h"', status=1)


def test_the_check_does_not_pass_where_there_is_nothing_to_check(work):
    assert "no C file" in run(CHECK, cwd=work, status=1).stderr
