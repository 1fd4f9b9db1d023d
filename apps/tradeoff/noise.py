"""Values of one size, which split evenly among up to nine senders."""

import zlib

import numpy as np


def map_file(path, task):
    return np.random.default_rng(task.index).integers(0, 256, (task.outputs, 2520), np.uint8)


def reduce_output(index, values, task):
    return np.array(zlib.crc32(np.stack(values)))
