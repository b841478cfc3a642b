"""The `stumpwise` command. Each command's module has `add_arguments` and `run`, and imports what
is slow inside `run`, so that no command waits for another's libraries."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from stumpwise import __version__
from stumpwise.cli import (
    compile_command,
    demo_command,
    evaluate_command,
    export_command,
    fit_command,
    predict_command,
    report_command,
    trace_command,
)
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError

COMMANDS = {
    "demo": demo_command,
    "fit": fit_command,
    "predict": predict_command,
    "evaluate": evaluate_command,
    "trace": trace_command,
    "report": report_command,
    "export": export_command,
    "compile": compile_command,
}
_SECONDS_TO_UNWIND = 1
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _WithoutPandas:
    """pyarrow and scikit-learn import pandas if they can, though only a cluster needs it."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the commands do without pandas", name=name)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="stumpwise",
        description="Fast AdaBoost for the table that you have.",
        epilog="Start with `stumpwise demo`, or `stumpwise fit DATA -o MODEL.json`.",
    )
    parser.add_argument("--version", action="version", version=f"stumpwise {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `argv`, this is the whole process."""
    if argv is None:
        _prepare_process()
    try:
        parser, words = build_parser(), sys.argv[1:] if argv is None else argv
        if not words:
            parser.print_help(sys.stderr)
            return 2
        arguments = parser.parse_args(words)
        arguments.whole_process = argv is None
        if arguments.whole_process and getattr(arguments, "scheduler", None) is None:
            sys.meta_path.insert(0, _WithoutPandas())
        with warnings.catch_warnings():
            note_once = cache(note)  # a command may fit the same settings more than once
            warnings.showwarning = lambda message, *_, **__: note_once(f"Warning: {message}")
            arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        return _fail("out of memory. Try fewer rows or columns, or a larger machine.", 1)
    except OSError as error:
        return _fail(f"{error}.", 1)
    return 0


def _prepare_process() -> None:
    # The libraries' objects live to the end. Searching them for garbage, as they are imported and
    # again on leaving, would take a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _stop(signal_number: int, _: object) -> NoReturn:
    """Unwind, which deletes the draft of an output file, but do not wait long for threads."""
    os.write(2, b"stumpwise: interrupted.\n")  # `print` may be what was interrupted
    deadline = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [128 + signal_number])
    deadline.daemon = True
    deadline.start()
    sys.exit(128 + signal_number)


def _fail(message: str, status: int) -> int:
    note(f"stumpwise: {message}")
    return status
