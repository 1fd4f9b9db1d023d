"""The median of each pixel over a stack of images. Each output is a band of rows."""

import numpy as np


def map_file(path, task):
    image = np.load(path)
    return np.array_split(image - np.median(image), task.outputs)


def reduce_output(index, values, task):
    return np.median(np.stack(values), axis=0)
