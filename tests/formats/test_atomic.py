import os
import stat

import pytest

from stumpwise.errors import InputError
from stumpwise.formats.atomic import atomic_write


def write(path, data=b"new"):
    with atomic_write(path) as file:
        file.write(data)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("before", [{}, {"out": b"old"}])
def test_a_failure_leaves_the_folder_as_it_was(tmp_path, failure, before):
    for name, data in before.items():
        write(tmp_path / name, data)

    def fail_halfway():
        with atomic_write(tmp_path / "out") as file:
            file.write(b"half")
            file.flush()
            raise failure

    with pytest.raises(failure):
        fail_halfway()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_permissions(tmp_path):
    path, umask = tmp_path / "out", os.umask(0o027)
    try:
        write(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        for mode in (0o600, 0o666):
            path.chmod(mode)
            write(path)
            assert stat.S_IMODE(path.stat().st_mode) == mode
    finally:
        os.umask(umask)


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "latest").symlink_to("first")
    write(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert (tmp_path / "first").read_bytes() == b"new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "pipe")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_standard_output_is_appended_to(capfd):
    os.write(1, b"old ")
    write("/dev/stdout")
    assert capfd.readouterr().out == "old new"


@pytest.mark.parametrize(
    ("name", "message"), [("", "is a folder"), ("absent/out", "folder does not exist")]
)
def test_a_bad_place_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / name)
