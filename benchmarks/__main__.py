"""Run the benchmarks, or some of them."""

import argparse
import importlib
import os
import platform
import warnings

from benchmarks.timing import N_THREADS

SECTIONS = (
    "headline", "fitting", "shapes", "ordinary", "exact", "catching_up", "predicting", "explaining",
    "tuned", "reading", "startup", "scaling", "growth", "kernels", "tallies", "accuracy",
    "recipes", "calibration", "losses", "constraints", "intervals", "scorecards",
    "calibration_constants", "decisions", "holdouts", "cluster",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Set STUMPWISE_DATA to the folder of real data sets to include those.",
    )
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}; default all")
    parser.add_argument("--quick", action="store_true", help="smaller tables, fewer cases")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    os.environ["OMP_NUM_THREADS"] = str(N_THREADS)  # before any library reads it
    warnings.simplefilter("ignore")
    print(f"{platform.platform()}, Python {platform.python_version()}, {N_THREADS} threads")
    for name in arguments.sections or SECTIONS:
        print(f"\n== {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(arguments.quick)


if __name__ == "__main__":
    main()
