"""Writes texts from known numbers of words, and counts them again."""

import json
import random
from pathlib import Path

import gridquorum as gq

HERE = Path(__file__).resolve().parent

counts = {f"wörd{rank}": 20_000 // rank for rank in range(1, 3000)}
words = [random.choice([word, word.title()]) for word, n in counts.items() for _ in range(n)]
random.shuffle(words)
(HERE / "data").mkdir(exist_ok=True)
for number in range(17):
    (HERE / "data" / f"{number:02}.txt").write_text(", ".join(words[number::17]), "utf-8")

result = gq.run(HERE / "job.toml", HERE / "result.h5", overwrite=True)

found = [pair for output in result.outputs for pair in json.loads(output).items()]
assert sorted(found) == sorted(counts.items())
print(f"all {len(found):,} counts are right; the commonest: {max(found, key=lambda p: p[1])}")
