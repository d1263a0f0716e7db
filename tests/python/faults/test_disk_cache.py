"""Whatever has happened to the disk cache, the answers are right."""

import os
import stat

import pytest
from processes import finish, output_of, start, words_of

PROGRAM = """
    import sys, frit

    exec(sys.argv[2])
    for length in range(100, 100 + int(sys.argv[1])):
        assert float((frit.arange(length) * 2.0).sum()) == length * (length - 1)
    print(frit.stats()["compiles"], frit.stats()["disk_cache_hits"])
"""
COMPILED, FOUND = ["1", "0"], ["0", "1"]
MEGABYTE = 1 << 20


def settings(folder):
    return {"FRIT_CACHE_DIR": str(folder), "FRIT_ENGINE": "compiled"}


def build(folder, kernels=1, first="pass", **environment):
    """The compiles and the cache hits of a new process."""
    return output_of(PROGRAM, kernels, first, **settings(folder), **environment)


def entries(folder):
    return sorted((folder / "kernels").iterdir())


def test_a_new_process_finds_its_kernels_in_a_private_folder(tmp_path):
    assert [build(tmp_path, first="import os; os.umask(0)"), build(tmp_path)] == [COMPILED, FOUND]
    assert stat.S_IMODE((tmp_path / "kernels").stat().st_mode) == 0o700
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in entries(tmp_path)] == [0o600]


def test_damaged_entries_are_replaced(tmp_path):
    build(tmp_path, kernels=6)
    empty, short, cut, flipped, foreign, whole = entries(tmp_path)
    empty.write_bytes(b"")
    short.write_bytes(short.read_bytes()[:9])
    cut.write_bytes(cut.read_bytes()[:-200])
    data = bytearray(flipped.read_bytes())
    data[200] ^= 1
    flipped.write_bytes(data)
    foreign.write_bytes(whole.read_bytes())
    assert [build(tmp_path, kernels=6) for _ in range(2)] == [["5", "1"], ["0", "6"]]


def test_code_for_other_instructions_is_not_taken(tmp_path):
    assert [build(tmp_path, FRIT_VECTOR_BYTES=width) for width in ("16", "32")] == [COMPILED] * 2
    assert len(entries(tmp_path)) == 2


def test_code_of_another_version_is_not_taken(tmp_path):
    """A version that calls the host differently writes other code, and so has other names."""
    build(tmp_path)
    (entry,) = entries(tmp_path)
    entry.rename(entry.with_stem("0" * len(entry.stem)))
    entry.write_bytes(b"frit 99\n" + bytes(1000))
    assert [build(tmp_path), build(tmp_path)] == [COMPILED, FOUND]


@pytest.fixture
def filled(tmp_path):
    cache = tmp_path / "above" / "cache"
    assert build(cache, first="import os; os.umask(0)") == COMPILED
    return cache


@pytest.mark.parametrize(
    ("folder", "mode", "outcome"),
    [
        ("kernels", 0o777, COMPILED),
        ("kernels", 0o1777, COMPILED),
        (".", 0o770, COMPILED),
        ("..", 0o707, COMPILED),
        ("..", 0o1777, FOUND),
    ],
)
def test_a_cache_that_others_could_change_is_not_used(filled, folder, mode, outcome):
    (filled / folder).chmod(mode)
    assert build(filled) == outcome


def test_the_folders_that_count_are_those_behind_a_link(filled, tmp_path):
    (tmp_path / "link").symlink_to(filled)
    assert build(tmp_path / "link") == FOUND
    filled.parent.chmod(0o777)
    assert build(tmp_path / "link") == COMPILED


def test_an_entry_that_is_not_a_private_file_is_replaced(tmp_path):
    build(tmp_path, kernels=4)
    writable, linked, pipe, _ = entries(tmp_path)
    writable.chmod(0o620)
    linked.symlink_to(linked.rename(tmp_path / "elsewhere"))
    pipe.unlink()
    os.mkfifo(pipe, 0o600)
    assert [build(tmp_path, kernels=4) for _ in range(2)] == [["3", "1"], ["0", "4"]]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_another_user_owns_is_not_used(filled):
    for path in (*entries(filled), filled.parent):
        os.chown(path, 12345, -1)
        assert build(filled) == COMPILED


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build("~/cache", HOME=str(tmp_path / "home")) == COMPILED
    assert build("~no-such-user/cache") == COMPILED
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert len(entries(tmp_path / "home" / "cache")) == 1


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert build(tmp_path / "file") == COMPILED


# Permissions do not bind root, until it gives up its capabilities.
OBEY_PERMISSIONS = """
import ctypes
header, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
assert ctypes.CDLL(None).capset(header, no_capabilities) == 0
"""


def test_a_read_only_cache_is_read(tmp_path):
    build(tmp_path)
    (tmp_path / "kernels").chmod(0o500)
    assert build(tmp_path, kernels=2, first=OBEY_PERMISSIONS) == ["1", "1"]
    assert len(entries(tmp_path)) == 1


def test_a_full_disk_keeps_no_half_entry(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert build(tmp_path, first=no_room) == COMPILED
    assert entries(tmp_path) == []


def test_eight_processes_share_a_cache(tmp_path):
    processes = [start(PROGRAM, 6, "pass", **settings(tmp_path)) for _ in range(8)]
    for process in processes:
        assert sum(map(int, words_of(finish(process)))) == 6
    assert build(tmp_path, kernels=6) == ["0", "6"]
    assert len(entries(tmp_path)) == 6


def test_the_oldest_files_go_when_the_cache_is_too_large(tmp_path):
    (tmp_path / "kernels").mkdir(mode=0o700)
    # The last is the draft of a process that was killed.
    old = [
        tmp_path / "kernels" / name for name in ("0.kernel", "1.kernel", "2.kernel", "3.kernel.9")
    ]
    for age, path in enumerate(old):
        path.touch()
        os.truncate(path, 100 * MEGABYTE)
        os.utime(path, (1e9 - age, 1e9 - age))
    # One save in 256 looks at the size, as its digest decides.
    program = """
        import os, sys, frit

        for number in range(5000):
            if os.path.exists(sys.argv[1]):
                frit.jit(lambda x: x + number)(frit.zeros(2))
    """
    output_of(program, old[-1], **settings(tmp_path))
    assert [path.exists() for path in old] == [True, True, False, False]
