"""100,000 short texts, against scikit-learn's CountVectorizer. Describing them should take at most twice its time."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from timing import best_of

import clusterwhy as cw

N_TEXTS, N_WORDS, N_TOPICS, LENGTH = 100_000, 20_000, 10, 12


def make_texts():
    """Words by Zipf's law, of which each topic favours thirty."""
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), rng.integers(3, 9))) for _ in range(N_WORDS)]
    )
    chances = 1 / np.arange(1, N_WORDS + 1)
    codes = rng.choice(N_WORDS, (N_TEXTS, LENGTH), p=chances / chances.sum())
    topics = rng.integers(N_TOPICS, size=N_TEXTS)
    favoured = 100 + 30 * topics[:, None] + rng.integers(30, size=codes.shape)
    codes = np.where(rng.random(codes.shape) < 0.3, favoured, codes)
    return [" ".join(row).capitalize() + "." for row in words[codes].tolist()], topics


def main():
    texts, topics = make_texts()
    table = pl.DataFrame({"text": texts})
    peer = best_of(lambda: CountVectorizer().fit_transform(texts))
    print(f"CountVectorizer {peer:6.2f} s")
    for job in (cw.describe, cw.explain):
        time = best_of(partial(job, table, topics, kinds={"text": "text"}))
        print(f"{job.__name__:15} {time:6.2f} s, {time / peer:.1f} times")


if __name__ == "__main__":
    main()
