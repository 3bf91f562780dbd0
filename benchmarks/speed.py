"""The tables of docs/speed.md, but for the long stream's: python -m benchmarks.speed DATA."""

import argparse
from pathlib import Path

from benchmarks import daemon, features, headlines, inputs, library
from benchmarks.timing import print_table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    data = parser.parse_args().data
    for benchmark in (headlines, library, daemon, inputs):
        print_table(benchmark.measure(data))
    features.main()
