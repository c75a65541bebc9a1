"""Short texts as unit vectors, which are near if the texts are spelled alike."""

from collections.abc import Sequence

import numpy as np

from wsearch.common.arrays import Floats

N_AXES = 128
_STEPS = (
    2,
    1,
    1,
)  # For runs of 1, 2 and 3 characters. Single ones count more, as a swap keeps them.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def spelling_vectors(texts: Sequence[str]) -> Floats:
    """(N_AXES, n_texts). Each run of characters is a step up or down the axis it hashes to.

    The hash is plain arithmetic on code points, so it is the same on every machine.
    """
    padded = [f" {text} " for text in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    hashes, counts = np.ones_like(letters), np.zeros(N_AXES * len(texts))
    for extra, step in enumerate(_STEPS):
        hashes = (hashes[: len(letters) - extra] ^ letters[extra:]) * _MIXER
        hashes = (hashes ^ hashes >> np.uint64(29)) * _MIXER
        is_gram = owners[extra:] == owners[: len(hashes)] if extra else letters != ord(" ")
        top = (hashes[is_gram] >> np.uint64(32)).astype(np.int64)
        places = top // 2 % N_AXES * len(texts) + owners[extra:][is_gram]
        counts += np.bincount(places, (top % 2 * 2 - 1) * step, len(counts))
    vectors = counts.reshape(N_AXES, len(texts))
    vectors /= np.sqrt(np.einsum("at,at->t", vectors, vectors)).clip(min=1)
    return vectors
