import signal
import time
from pathlib import Path

import onnxruntime
import pytest

from stumpwise.cli import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: stumpwise {command}" in capsys.readouterr().out


def test_a_wrong_command_is_one_message(refused):
    assert "invalid choice: 'train'" in refused("train")


def test_the_demo_needs_no_file(run):
    assert "held-out rows" in run("demo").out


def test_export_writes_what_onnxruntime_runs(run, fit):
    Path("data.csv").write_text("".join(f"{n},{int(n > 20)}\n" for n in range(40)))
    fit("data.csv")
    run("export", "model.json", "-o", "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    labels, _ = session.run(None, {session.get_inputs()[0].name: [[0.0], [39.0]]})
    assert labels.tolist() == [0, 1]


def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(shop, start):
    rows = (f"{n},{n * n % 997},{n**3 % 1013 % 2}\n" for n in range(9999))
    Path("noise.csv").write_text("".join(rows))
    earlier, files = Path("model.json").read_bytes(), set(Path().iterdir())
    process = start("fit", "noise.csv", "--rounds", 10**7, "--max-depth", 3, "-o", "model.json")
    while b"Learning from" not in (line := process.stderr.readline()):
        assert line
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.splitlines()[-1]) == (130, b"stumpwise: interrupted.")
    assert (Path("model.json").read_bytes(), set(Path().iterdir())) == (earlier, files)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_predict_leaves_no_half_written_file(shop, start, signal_number):
    Path("out.csv").write_text("earlier")
    files = set(Path().iterdir())
    before = (  # once the header is written
        "import signal, stumpwise.tables.writing as writing\n"
        f"writing._as_fields = lambda _: signal.raise_signal({int(signal_number)})"
    )
    process = start("predict", "model.json", "shop.csv", "-o", "out.csv", before=before)
    assert process.wait() == 128 + signal_number
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("earlier", files)


def test_a_closed_pipe_is_no_error(shop, start):
    process = start("predict", "model.json", "shop.csv")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)
