"""Draws the pictures of docs/shapes.md and the method pages: python docs/draw_shapes.py"""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import clusterwhy as cw
from clusterwhy.report.plots.palette import looks

IMAGES = Path(__file__).parent / "images"

METHODS = {
    "k-means": lambda k: KMeans(k, n_init=10, random_state=0),
    "ThresholdTree": cw.ThresholdTree,
    "ExACT": lambda k: cw.ExACT(k - 1, 0, max_rules=k),
    "CREAM": lambda k: cw.CREAM(k - 1, 0, max_rules=k),
    "CLASSIX": lambda k: cw.CLASSIX("auto", "auto", "density", target_clusters=k),
}


def shapes() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    grid = [[7 * x, 7 * y] for x in range(3) for y in range(3)]
    corners = [[0, 0], [4, 0], [0, 4], [4, 4]]
    stripes, stripe = make_blobs(600, centers=[[0, -1], [0, 0], [0, 1]], cluster_std=[[1.6, 0.12]] * 3, random_state=0)
    return {
        "separate": make_blobs(630, centers=grid, cluster_std=0.8, random_state=0),
        "overlapping": make_blobs(600, centers=corners, cluster_std=1.15, random_state=0),
        "nested": make_circles(600, factor=0.3, noise=0.05, random_state=0),
        "long": (stripes, stripe),
        "slanted": (stripes @ np.array([[1, 1], [-1, 1]]), stripe),
        "curved": make_moons(600, noise=0.06, random_state=0),
    }


def save(figure: Figure, name: str) -> None:
    """With a small palette, which makes the file a quarter of the size."""
    figure.savefig(buffer := BytesIO(), dpi=90)
    Image.open(buffer).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def draw_shapes() -> None:
    tables = shapes()
    figure = Figure((9.5, 1.75 * len(tables)), layout="constrained")
    for row, (shape, (X, y)) in zip(figure.subplots(len(tables), len(METHODS)), tables.items(), strict=True):
        row[0].set_ylabel(shape, size=12)
        for ax, (name, method) in zip(row, METHODS.items(), strict=True):
            labels = method(len(set(y))).fit_predict(X)
            for label, look in looks(sorted(set(labels.tolist()))).items():
                ax.scatter(*X[labels == label].T, s=5, c=look.colour, marker=look.marker, lw=0)
            ax.set(xticks=[], yticks=[], xlabel=f"{adjusted_rand_score(y, labels):z.2f}")
            ax.set_title(name if ax.get_subplotspec().is_first_row() else "")
    save(figure, "shapes.png")


def draw_explanations() -> None:
    wines = load_wine(as_frame=True).data
    save(cw.ThresholdTree(4, scaling="standard").fit(wines).plot(wines.iloc[0]).figure, "threshold-tree.png")
    save(cw.CLASSIX(0.17, 5).fit(make_moons(400, noise=0.06, random_state=0)[0]).plot(0, 10).figure, "classix.png")


if __name__ == "__main__":
    draw_shapes()
    draw_explanations()
