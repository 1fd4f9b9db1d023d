"""What the benchmarks share: timing by turns, and the table of ratios."""

import time


def best_seconds(*contenders, repeats=5):
    """The least time of each function. They run by turns, so that noise hits all alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(repeats):
        for index, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def print_table(header, rows):
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
