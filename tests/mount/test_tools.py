"""Programs that are particular about their filesystem."""

import pytest

from support import noise, require, run, tractfs
from trees import write_tree


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_two_sqlite_processes_share_a_database(mount, save, journal):
    require("sqlite3")
    run("sqlite3", "db", f"pragma journal_mode={journal}; create table t(a, b)", cwd=save)
    inserts = "insert into t values(random(), randomblob(3000));" * 100
    run("sh", "-c", 'for n in 1 2; do sqlite3 -cmd ".timeout 60000" db "$0" & done; wait', inserts,
        cwd=save)
    mount.remount()
    answer = run("sqlite3", save / "db", "vacuum; pragma integrity_check; select count(*) from t")
    assert answer.stdout.split() == ["ok", "200"]


def test_git_commits_packs_and_clones(mount, save):
    require("git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    repository = save / "repository"
    run(*git, "init", repository)
    for turn in range(3):
        write_tree(repository, {f"{index}/file": noise(5000, index * turn) for index in range(30)})
        run(*git, "add", ".", cwd=repository)
        run(*git, "commit", "-m", turn, cwd=repository)
    run(*git, "gc", cwd=repository)
    run(*git, "clone", "--no-hardlinks", repository, save / "clone")
    mount.remount()
    run(*git, "fsck", "--strict", cwd=save / "clone")
    assert run(*git, "status", "--porcelain", cwd=repository).stdout == ""
    run("diff", "-r", "-x", ".git", repository, save / "clone")


@pytest.mark.parametrize("job", [
    "--ioengine=psync --bsrange=512-256k", "--ioengine=mmap --bs=4k",
    "--ioengine=libaio --iodepth=8 --direct=1 --bs=64k"])
def test_fio_verifies_random_writes_before_and_after_a_remount(mount, save, work, job):
    require("fio")
    command = ["fio", "--name=job", f"--directory={save}", "--size=24M", "--numjobs=2",
               "--rw=randwrite", "--verify=crc32c", *job.split()]
    run(*command, cwd=work)
    mount.remount()
    run(*command, "--verify_only", cwd=work)
    tractfs("check", mount)
