"""Counts words. Each output has the counts of the words that hash to it, as JSON."""

import json
import re
import zlib
from collections import Counter


def map_file(path, task):
    parts = [{} for _ in range(task.outputs)]
    for word, count in Counter(re.findall(r"\w+", path.read_text("utf-8").lower())).items():
        # Python's own hash() differs from process to process.
        parts[zlib.crc32(word.encode()) % task.outputs][word] = count
    return [json.dumps(part).encode() for part in parts]


def reduce_output(index, values, task):
    total = Counter()
    for value in values:
        total.update(json.loads(value))
    return json.dumps(total).encode()
