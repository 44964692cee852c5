"""scripts/run, make install, make deb and mount(8), all within the test's directory."""

import os
import re
import shutil
from pathlib import Path

import pytest

from players import stand_in
from support import (ROOT, checkpoints, lacking, mount_table, require, require_root, run, tractfs,
                     wait_until)
from trees import walk, write_tree
from window import Server


def build(*command, status=0):
    """Takes no variable from the make that may have started the tests, and compiles quickly."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "BUILD", "SANITIZE", "WERROR")}
    environment.update(CFLAGS="-O0", DEB_BUILD_OPTIONS="noopt")
    return run(*command, env=environment, status=status)


def make(checkout, *arguments, status=0):
    return build("make", "-j2", "-C", checkout, *arguments, status=status)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A clone of the last commit."""
    require("git", "make")
    if not (ROOT / ".git").exists():
        lacking("this is not a git checkout")
    path = tmp_path_factory.mktemp("install") / "checkout"
    run("git", "-c", "safe.directory=*", "clone", ROOT.as_uri(), path)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def prefix(checkout, work):
    make(checkout, "install", f"PREFIX={work}/usr")
    return work / "usr"


def files(root):
    return {str(path.relative_to(root)) for path in walk(root) if not path.is_dir()}


def assert_mounts_and_saves_without(checkout, program, work):
    store, point = work / "store", work / "mnt"
    point.mkdir()
    hidden = checkout.rename(checkout.with_name("hidden"))
    try:
        run(program, "init", store)
        run(program, "mount", store, point, "-o", "auto=off")
        write_tree(point / "world", {"player": "installed"})
        run(program, "save", point / "world", "first")
        assert (point / "world/.checkpoints/first/player").read_text() == "installed"
        run(program, "unmount", point)
        run(program, "check", store)
    finally:
        hidden.rename(checkout)


def test_scripts_run_mounts_a_new_store_and_its_advice_works(checkout, work, new_mount):
    point = work / "home/.local/share/tractfs/mnt"
    advice = re.findall(r"^  (.*)", build(checkout / "scripts/run").stdout, re.M)
    assert point in mount_table()
    assert "already mounted" in build(checkout / "scripts/run").stdout
    assert "full health" in run("sh", "-ec", "\n".join(advice)).stdout
    assert point not in mount_table()


@pytest.mark.watchdog(600)
def test_uninstall_removes_all_that_install_put_in_destdir(checkout, work):
    stage = work / "staging area"
    make(checkout, "install", f"DESTDIR={stage}", "PREFIX=/opt/games")
    assert files(stage) >= {f"opt/games/{path}" for path in (
        "bin/tractfs", "sbin/mount.fuse.tractfs", "share/man/man1/tractfs.1",
        "share/man/man8/mount.fuse.tractfs.8", "share/bash-completion/completions/tractfs",
        "share/zsh/site-functions/_tractfs", "share/fish/vendor_completions.d/tractfs.fish",
        "lib/systemd/user/tractfs.service", "share/doc/tractfs/LICENSE",
        "include/tractfs.h", "lib/libtractfs.a", "lib/libtractfs.so", "lib/libtractfs.so.1",
        "lib/pkgconfig/tractfs.pc", "lib/cmake/tractfs/tractfs-config.cmake",
        "share/applications/tractfs.desktop", "share/icons/hicolor/scalable/apps/tractfs.svg")}
    entry = stage / "opt/games/share/applications/tractfs.desktop"
    require("desktop-file-validate")
    run("desktop-file-validate", entry)
    assert 'Exec="/opt/games/bin/tractfs" ui\n' in entry.read_text()
    assert os.readlink(stage / "opt/games/sbin/mount.fuse.tractfs") == "../bin/tractfs"
    unit = (stage / "opt/games/lib/systemd/user/tractfs.service").read_text()
    assert '"/opt/games/bin/tractfs"' in unit and str(stage) not in unit
    make(checkout, "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/games")
    assert files(stage) == set()


def test_an_install_from_a_clone_works_with_the_checkout_gone(checkout, prefix, work, new_mount):
    assert re.match(r"tractfs \d+\.\d+", run(prefix / "bin/tractfs", "--version").stdout)
    assert_mounts_and_saves_without(checkout, prefix / "bin/tractfs", work)


@pytest.mark.watchdog(600)
def test_the_package_passes_lintian_and_works_with_the_checkout_gone(checkout, work, new_mount):
    require("dpkg-deb", "dpkg-shlibdeps", "lintian")
    make(checkout, "deb")
    [package] = checkout.glob("build/tractfs_*.deb")
    run("lintian", "--fail-on", "error", package)
    assert "libfuse3" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, work / "root")
    assert_mounts_and_saves_without(checkout, work / "root/usr/bin/tractfs", work)


@pytest.mark.watchdog(600)
def test_the_portable_program_has_the_window(checkout, store):
    make(checkout, "portable")
    server = Server("--no-open", store, program=checkout / "build/portable/tractfs")
    try:
        script = (checkout / "fs/ui/page/main.js").read_bytes()
        assert server.send("GET", "/main.js").read() == script
        assert '"saves": []' in server.run("list", "--json", store)[-1]["output"]
    finally:
        server.stop()


@pytest.mark.watchdog(600)
def test_the_portable_program_works_in_a_root_with_only_fusermount3(checkout, work, new_mount):
    require_root()
    require("fusermount3", "unshare", "ldd")
    make(checkout, "portable")
    licences = (checkout / "build/portable/LICENSES").read_text()
    assert all(name in licences
               for name in ("libfuse", "LGPL", "LibYAML", "Zstandard", "libevent", "libarchive"))
    root = write_tree(work / "root", {
        "etc/passwd": "deck:x:1000:1000::/home/deck:\n", "home/deck/quest/saves/hero": "alive",
        "home/deck/racer/saves/car": "red",
        "home/deck/list.yaml": "Quest:\n  files:\n    <home>/quest/saves: {}\n"})
    for name in ("proc", "dev"):
        (root / name).mkdir()
    (root / "etc/mtab").symlink_to("/proc/self/mounts")
    helper = shutil.which("fusermount3")
    for path in (helper, *re.findall(r"/\S+", run("ldd", helper).stdout)):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(checkout / "build/portable/tractfs", root / "home/deck")
    run("chown", "-R", "1000:1000", root / "home/deck")
    output = run("unshare", "--mount", "sh", "-ec", '''
        root=$1 home=$1/home/deck
        mount -t tmpfs -o mode=755 dev "$root/dev"
        mknod -m 666 "$root/dev/fuse" c 10 229
        mknod -m 666 "$root/dev/null" c 1 3
        mount -t proc proc "$root/proc"
        mount --rbind "$root" "$root"
        chroot=$(command -v chroot)
        deck() {
            env -i HOME=/home/deck PATH=/bin:/usr/bin \\
                "$chroot" --userspec=1000:1000 "$root" /home/deck/tractfs "$@"
        }
        trap 'deck unmount /home/deck/.local/share/tractfs/mnt' EXIT
        deck scan --manifest /home/deck/list.yaml --track
        echo ruined >"$home/quest/saves/hero"
        deck back /home/deck/quest/saves
        deck adopt /home/deck/racer/saves
        deck run /home/deck/racer/saves -- /home/deck/tractfs status
        deck eject --all''', "sh", root).stdout
    assert "Quest (tracked)" in output and "racer (adopted)" in output
    assert "not running" not in output
    assert (root / "home/deck/quest/saves/hero").read_text() == "alive"
    assert (root / "home/deck/racer/saves/car").read_text() == "red"


@pytest.mark.watchdog(600)
def test_the_portable_program_does_not_build_with_a_call_of_the_name_service(checkout, work):
    source = "#include <pwd.h>\nvoid *find(void) { return getpwuid(0); }"
    run("cc", "-c", "-o", work / "find.o", "-x", "c", "-", input=source)
    program = checkout / "build/portable/tractfs"
    program.unlink(missing_ok=True)
    assert "getpwuid" in make(checkout, "portable", f"LDLIBS={work}/find.o", status=2).stderr
    assert not program.exists()


def test_the_build_names_the_libfuse_that_it_needs(checkout, work):
    write_tree(work, {"fuse3.pc": "Name: fuse3\nDescription: old\nVersion: 3.10.5\n"})
    done = run("make", "-C", checkout, f"BUILD={work}/build", status=2,
               env={"PATH": os.environ["PATH"], "PKG_CONFIG_PATH": str(work)})
    assert "needs libfuse 3.13 or later, and this system has 3.10.5" in done.stderr


def test_the_manual_pages_render_with_no_warning(prefix):
    require("man")
    for page, phrase in (("man1/tractfs.1", "show_checkpoints"),
                         ("man8/mount.fuse.tractfs.8", "/etc/fstab")):
        shown = run("man", "--warnings", "-l", prefix / "share/man" / page)
        assert phrase in shown.stdout and shown.stderr == ""


def test_the_user_unit_mounts_and_unmounts_the_default_store(prefix, work, new_mount, monkeypatch):
    stand_in(monkeypatch, work / "bin", "systemctl", ":")
    unit = (prefix / "lib/systemd/user/tractfs.service").read_text()
    point = work / "home/.local/share/tractfs/mnt"
    point.parent.mkdir(parents=True)
    tractfs("init", point.parent / "store")
    mounted = []
    for optional, command in re.findall(r"^Exec\w+=(-?)(.*)", unit, re.M):
        run("sh", "-c", command.replace("$$", "$"), status=None if optional else 0)
        mounted.append(point in mount_table())
    assert mounted[-2:] == [True, False]


ASK_FOR_COMPLETIONS = {
    "bash": 'source "$1"; read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); '
            '_tractfs; printf "%s\\n" "${COMPREPLY[@]}"',
    # zsh completes only at a terminal, so these two stand in for its completion system.
    "zsh": 'compadd() { print -l -- $@ }; _describe() { print -l -- ${${(P)2}%%:*} }; '
           'words=(${=2}); CURRENT=$#words; PREFIX=$words[-1]; source $1',
    "fish": "source $argv[1]; complete -C $argv[2] | cut -f1"}


@pytest.mark.parametrize("shell", ASK_FOR_COMPLETIONS)
def test_a_shell_completes_commands_flags_and_checkpoints(shell, save, work):
    require(shell)
    script = work / "completion"
    script.write_text(tractfs("completion", shell).stdout)
    tractfs("save", save, "before-boss")
    name = [] if shell == "fish" else [shell]
    for line, expected in (("tractfs recl", "reclaim"), ("tractfs load --di", "--discard"),
                           (f"tractfs load {save} bef", "before-boss")):
        done = run(shell, "-c", ASK_FOR_COMPLETIONS[shell], *name, script, line)
        assert expected in done.stdout.split() and done.stderr == ""


@pytest.mark.parametrize("by_fstab", [False, True])
def test_mount_8_mounts_a_store(by_fstab, prefix, store, new_mount, work, monkeypatch):
    """With no helper in /sbin, mount runs mount.fuse, which finds tractfs on its own PATH."""
    require_root()
    require("mount.fuse", "unshare")
    point = work / "by mount"
    point.mkdir()
    escaped = str(point).replace(" ", r"\040")
    (work / "fstab").write_text(f"{store.path} {escaped} fuse.tractfs defaults,nofail,auto=off\n")
    arguments = (["-T", work / "fstab"] if by_fstab
                 else ["-t", "fuse.tractfs", "-o", "auto=off", store])
    run("unshare", "--mount", "sh", "-ec", '''
        mount --bind "$1" /usr/local
        point=$2
        shift 2
        mount "$@" "$point"
        trap 'umount "$point"' EXIT
        mkdir "$point/world"
        mount -o remount,ro "$point" 2>&1 | grep "tractfs unmount"
        /usr/local/bin/tractfs save "$point/world" first''', "sh", prefix, point, *arguments)
    assert checkpoints(new_mount(store) / "world") == ["first"]


def test_the_mount_helper_takes_the_flags_of_mount_8(prefix, store, new_mount, work):
    point = work / "mnt"
    point.mkdir()
    run(prefix / "sbin/mount.fuse.tractfs", store, point, "-n", "-s", "-v", "-o", "ro,nofail")
    kind, source, options = wait_until(lambda: mount_table().get(point), "the mount")
    tractfs("unmount", point)
    assert (kind, Path(source)) == ("fuse.tractfs", store.path) and "ro" in options
