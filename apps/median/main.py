"""Recovers a faint source from exposures with cosmic rays, which a mean could not."""

from pathlib import Path

import numpy as np

import gridquorum as gq

HERE = Path(__file__).resolve().parent

draw = np.random.default_rng()
y, x = np.ogrid[-1:1:300j, -1:1:300j]
source = 5 * np.exp(-30 * (x**2 + y**2))
images = source + draw.normal(draw.uniform(50, 150, (40, 1, 1)), 1, (40, 300, 300))
images[draw.random(images.shape) < 0.01] += 1e4
images = images.astype(np.float32)
(HERE / "data").mkdir(exist_ok=True)
for number, image in enumerate(images):
    np.save(HERE / "data" / f"{number:02}.npy", image)

result = gq.run(HERE / "job.toml", HERE / "result.h5", overwrite=True)

median = np.concatenate(result.outputs)
levelled = images - np.median(images, axis=(1, 2), keepdims=True)
np.testing.assert_array_equal(median, np.median(levelled, axis=0), strict=True)
print(f"the median is within {abs(median - source).max():.1f} of the source", end=", ")
print(f"and the mean within {abs(levelled.mean(axis=0) - source).max():.0f}")
print(f"shuffle load: {result.summary['shuffle_load']:.4f}, optimum: {gq.optimal_load(6, 5, 3)}")
