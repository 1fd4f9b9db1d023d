"""One node of six is ten times slower: a quorum of five with r = 2, against waiting for all.

The maps wait and do not compute, so two cores can stand for six nodes.
Usage: python benchmarks/straggler.py [SECONDS_A_FILE]
"""

import sys
import tempfile
import time
from pathlib import Path

FILES = 30


def map_file(path, task):
    time.sleep(task.options["seconds"] * (10 if task.node == 3 else 1))
    return [bytes([task.index]) * 1000] * task.outputs


def reduce_output(index, values, task):
    assert values == [bytes([file]) * 1000 for file in range(FILES)]
    return b""


def main(seconds):
    from commands import timed
    from timing import print_table

    table = {"use": str(Path(__file__).resolve()), "inputs": "*.in", "outputs": 30, "nodes": 6}
    table["options.seconds"] = seconds
    with tempfile.TemporaryDirectory() as folder:
        for number in range(FILES):
            Path(folder, f"{number}.in").touch()
        quorum, _ = timed(folder, {"mapreduce": table | {"quorum": 5, "storage": 2}})
        everyone, _ = timed(folder, {"mapreduce": table | {"quorum": 6, "storage": 1}})
    header = ["seconds a file", "Q = 5, r = 2", "Q = 6, r = 1", "times faster"]
    print_table(
        header, [[seconds, f"{quorum:.1f} s", f"{everyone:.1f} s", f"{everyone / quorum:.2f}"]]
    )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.5)
