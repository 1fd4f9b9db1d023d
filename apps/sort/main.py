"""Sorts TeraSort records with skewed keys while a node is killed, and checks the order."""

from pathlib import Path

import numpy as np

import gridquorum as gq

HERE = Path(__file__).resolve().parent

draw = np.random.default_rng()
records = draw.integers(0, 256, (200_000, 100), np.uint8)
records[:, 0] = draw.zipf(2, len(records)).clip(max=255)
(HERE / "data").mkdir(exist_ok=True)
for number, part in enumerate(np.array_split(records, 2)):
    part.tofile(HERE / "data" / f"{number}.records")

result = gq.run(HERE / "job.toml", HERE / "result.h5", overwrite=True, inject="kill:worker:slot=2")

expected = sorted(map(bytes, records), key=lambda record: record[:10])
assert b"".join(result.outputs) == b"".join(expected)
print(f"{len(records):,} records are in order, without the nodes {result.summary['lost']}")
print("records in each output:", [len(output) // 100 for output in result.outputs])
