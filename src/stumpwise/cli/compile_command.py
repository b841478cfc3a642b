"""Compile every kernel now, for an image or a shared install."""

import argparse

from stumpwise.cli.terminal import note, say
from stumpwise.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The kernels go into NUMBA_CACHE_DIR if that is set, and otherwise into the install, "
        "where its other users find them."
    )


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.kernels.runtime.cache import writable_folder
    from stumpwise.training.local.first_run import start_precompiling

    folder = writable_folder()
    if folder is None:
        raise InputError(
            "There is nowhere to keep the kernels. Set NUMBA_CACHE_DIR to a folder that you can "
            "write to, here and wherever stumpwise runs."
        )
    start_precompiling("samme", two_byte_codes=True)
    note("Compiling for this machine, which takes a while.")

    from stumpwise.cli.compile_jobs import run_jobs, unsaved_kernels

    run_jobs()
    if unsaved := unsaved_kernels():
        raise OSError(f"{len(unsaved)} kernels could not be saved in {folder}. Is its disk full?")
    say(f"Every kernel is compiled, in {folder}")
