"""libtractfs as an engine's author gets it: installed, and used from C, C++ and C#."""

import os
import re
import shutil
import subprocess

import pytest

import shipped
from support import KIB, PROGRAM, ROOT, Store, checkpoints, require, run, tractfs, tractfs_json
from trees import read_tree, write_tree

EXAMPLES = ROOT / "docs/examples"
QUICKSTART = EXAMPLES / "quickstart.c"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)
# An export writes to a stream of its own. Printing with fputs or fwrite needs stdout or stderr.
UNWANTED = re.compile(
    r"_*(v?[fd]?printf(_chk)?|puts|putchar|perror|v?syslog|v?(err|warn)x?|stdout|stderr"
    r"|[eE]xit|quick_exit|atexit|abort|assert_fail|v?fork|clone|system|popen|exec.*|posix_spawn.*"
    r"|(sysv_)?signal|sigaction|raise|kill|alarm|(secure_)?getenv|chdir|umask|setlocale)")

pytestmark = pytest.mark.xdist_group("package")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed where pkg-config knows of no FUSE and no Jansson."""
    root = tmp_path_factory.mktemp("library")
    for package in ("libzstd", "liblz4", "libxxhash"):
        directory = run("pkg-config", "--variable=pcfiledir", package).stdout.strip()
        shutil.copy(f"{directory}/{package}.pc", root)
    shipped.make("install-library", f"PREFIX={root}/usr",
                 f"PKG_CONFIG=PKG_CONFIG_LIBDIR={root} pkg-config")
    return root / "usr"


def names(*command):
    return set(re.findall(r"^\w* +\w ([^@\s]+)", run("nm", *command).stdout, re.M))


def build_quickstart(prefix, work, linking):
    options = ["--cflags", "--libs"] + ["--static"] * (linking == "static")
    flags = run("pkg-config", *options, "tractfs",
                env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).stdout.split()
    flags.append("-static" if linking == "static" else f"-Wl,-rpath,{prefix}/lib")
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-o", work / "game", QUICKSTART, *flags)
    return work / "game"


def assert_saves_and_loads(program, store):
    for _ in range(2):
        done = run(program, store)
        assert (done.stdout, done.stderr) == ("meadow\n", "")
        assert int(run("du", "-sB1", store).stdout.split()[0]) < 128 * KIB


@pytest.mark.parametrize("library, table", [("libtractfs.so", "-D"), ("libtractfs.a", "-g")])
def test_it_exports_only_the_headers_functions_and_leaves_the_process_alone(prefix, library, table):
    assert 30 < len(shipped.FUNCTIONS) <= 40
    assert names(table, "--defined-only", prefix / "lib" / library) == shipped.FUNCTIONS
    imports = names(table, "--undefined-only", prefix / "lib" / library)
    assert "malloc" in imports and not set(filter(UNWANTED.fullmatch, imports))


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99 -Wstrict-prototypes",
                                      "c++ -x c++ -std=c++11"])
def test_the_header_is_clean_and_links(prefix, compiler, work):
    source = "#include <tractfs.h>\nint main(void) { return !tractfs_version(); }\n"
    run(*compiler.split(), "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include", "-",
        f"-L{prefix}/lib", "-ltractfs", "-o", work / "program", input=source)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_quickstart_builds_by_pkg_config(prefix, linking, work):
    assert_saves_and_loads(build_quickstart(prefix, work, linking), work / "store")


def test_the_quickstart_builds_by_cmake_from_a_prefix_that_has_moved(prefix, work):
    require("cmake")
    moved = shutil.copytree(prefix, work / "moved", symlinks=True)
    write_tree(work, {"CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.13)
        project(game C)
        find_package(tractfs 1.0 REQUIRED)
        foreach(target tractfs static)
          add_executable(with-${{target}} "{QUICKSTART}")
          target_link_libraries(with-${{target}} tractfs::${{target}})
        endforeach()"""})
    run("cmake", "-S", work, "-B", work / "build", f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", work / "build")
    assert f"{moved}/lib/libtractfs.so.1" in run("ldd", work / "build/with-tractfs").stdout
    assert "libtractfs" not in run("ldd", work / "build/with-static").stdout
    for target in ("tractfs", "static"):
        assert_saves_and_loads(work / f"build/with-{target}", work / target)


def test_the_commands_and_a_mount_open_what_the_library_wrote(prefix, work, new_mount):
    store, program = Store(work / "store"), build_quickstart(prefix, work, "shared")
    run(program, store)
    assert [save["name"] for save in tractfs_json("list", store)["saves"]] == ["world"]
    store.check()
    tractfs("extract", store, "world", work / "out")
    assert read_tree(work / "out/maps") == {"3_4": b"meadow"}
    mount = new_mount(store)
    assert checkpoints(mount / "world") == ["Before the boss"]
    assert (mount / "world/.checkpoints/Before the boss/maps/3_4").read_text() == "meadow"
    assert "in use" in run(program, store, status=1).stdout
    mount.stop()
    assert_saves_and_loads(program, store)


@pytest.mark.watchdog(600)
def test_the_window_finds_a_slots_picture(work):
    shipped.System().run("save", work / "store", PNG)
    [slot] = [each for each in tractfs_json("timeline", work / "store/world")["checkpoints"]
              if each["name"] == "slot"]
    path = work / "store/world/.checkpoints/slot" / slot["picture"]
    assert subprocess.check_output([PROGRAM, "show", path, "--picture"]) == PNG


def test_c_sharp_uses_it_under_mono(prefix, work):
    require("mcs", "mono")
    run("mcs", "-warnaserror", f"-out:{work}/game.exe", *(EXAMPLES / "csharp").glob("*.cs"))
    done = run("mono", work / "game.exe", work / "Zoë's store",
               env={**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib"), "LC_ALL": "C.UTF-8"})
    *lines, failure = done.stdout.splitlines()
    assert lines == ["Zoë / 竜: Before the boss, 90 s, a picture of 3 bytes", "meadow 4",
                     "Around the player: meadow 3, meadow 4, meadow 5", "0 areas are left"]
    assert re.match("NotFound: .*Nowhere", failure)
    tractfs("check", work / "Zoë's store")
