"""Runs scikit-learn's gallery under the accelerator: python -m tests.gallery [--docs] [--reuse] [TEXT ...]"""

import argparse
import json
import os
import re
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.report import publish

from .examples import FOLDER, VERSION, Outcome, find_examples, run_example

EXPECTED = tomllib.loads((Path(__file__).parent / "expected.toml").read_text("utf-8"))


def outcome_of(name, path, is_accelerated, reuse):
    saved = FOLDER / ("accelerated" if is_accelerated else "plain") / f"{name.replace('/', '-')}.json"
    if reuse and saved.exists() and ((outcome := Outcome(*json.loads(saved.read_text()))).passed or not is_accelerated):
        return outcome
    outcome = run_example(path, is_accelerated)
    saved.parent.mkdir(exist_ok=True)
    saved.write_text(json.dumps(outcome))
    return outcome


def summary(n_examples, pairs):
    """A table of the examples that pass without the accelerator, given as (plain, accelerated) outcomes."""
    passed = [pair for pair in pairs if pair[1].passed]
    on_fastml = [pair for pair in passed if re.search(r"^\w+ +fastml +\d", pair[1].output, re.MULTILINE)]
    groups = {
        "pass with it too": passed,
        "of those, run something on fastml": on_fastml,
        "of those, take a fifth less time or better": [
            pair for pair in on_fastml if pair[1].seconds < 0.8 * pair[0].seconds
        ],
        "or a quarter more or worse": [pair for pair in on_fastml if pair[1].seconds > 1.25 * pair[0].seconds],
    }
    lines = [
        f"| examples of scikit-learn {VERSION} | count | seconds without | seconds with |",
        "|---|--:|--:|--:|",
        f"| need no download | {n_examples} | | |",
        f"| pass without the accelerator | {len(pairs)} | | |",
    ]
    for label, group in groups.items():
        plain, accelerated = (sum(pair[side].seconds for pair in group) for side in (0, 1))
        lines.append(f"| {label} | {len(group)} | {plain:,.0f} | {accelerated:,.0f} |")
    return "\n".join([*lines, ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", help="run only the examples whose name has one of these")
    parser.add_argument("--reuse", action="store_true", help="go on from the last run, and repeat only its failures")
    parser.add_argument("--docs", action="store_true", help="write the table into docs/ as well as printing it")
    options = parser.parse_args()
    if options.docs and options.texts:
        parser.error("only a whole run goes into the docs")
    os.environ.update(MPLBACKEND="Agg", OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")  # idle threads sleep
    examples = {
        name: path for name, path in find_examples().items() if any(map(name.__contains__, options.texts or [""]))
    }

    def compare(name):
        plain = outcome_of(name, examples[name], False, options.reuse)
        ours = outcome_of(name, examples[name], True, options.reuse) if plain.passed else None
        verdict = "fails without it" if ours is None else f"{ours.seconds:.1f} s" if ours.passed else "FAILS"
        print(f"{name}\t{plain.seconds:.1f} s\t{verdict}", flush=True)
        return plain, ours

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pairs = {name: pair for name, pair in zip(examples, pool.map(compare, examples), strict=True) if pair[1]}
    surprises = [name for name, (_, ours) in pairs.items() if ours.passed == (name in EXPECTED)]
    for name in surprises:
        print(f"\n{name}", "passes, but is listed in expected.toml" if name in EXPECTED else pairs[name][1].output)
    print(table := summary(len(examples), list(pairs.values())))
    if surprises:
        sys.exit(f"{len(surprises)} examples did not end as expected.")
    if options.docs:
        publish("gallery", table, "accelerator.md")


if __name__ == "__main__":
    main()
