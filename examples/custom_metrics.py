"""Two distances written as plain functions of two rows. Numba compiles them, and they run on all cores."""

import numpy as np

from fastml.metrics import pairwise_distances
from fastml.neighbors import NearestNeighbors


def haversine(a: np.ndarray, b: np.ndarray) -> float:
    """Kilometres over the Earth's surface between two (latitude, longitude) pairs in radians."""
    chord = np.sin((a[0] - b[0]) / 2) ** 2 + np.cos(a[0]) * np.cos(b[0]) * np.sin((a[1] - b[1]) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(chord))


def gower(a: np.ndarray, b: np.ndarray, ranges: np.ndarray) -> float:
    """The mean difference over the columns that both rows have. A range of 0 marks a category."""
    total, count = 0.0, 0
    for column in range(len(a)):
        gap = abs(a[column] - b[column])
        if not np.isnan(gap):
            total += gap / ranges[column] if ranges[column] else gap > 0
            count += 1
    return total / count


if __name__ == "__main__":
    cities = {"London": (51.507, -0.128), "Paris": (48.857, 2.352), "Rome": (41.903, 12.496)}
    model = NearestNeighbors(n_neighbors=1, metric=haversine).fit(np.radians(list(cities.values())))
    for city, kilometres, nearest in zip(cities, *model.kneighbors(), strict=True):
        print(f"{city} is nearest to {list(cities)[nearest[0]]}: {kilometres[0]:.0f} km")

    people = [[25, 30_000, 0], [35, np.nan, 0], [65, 80_000, 2]]  # age, income, a code for the region
    ranges = np.array([40, 50_000, 0])
    print(pairwise_distances(people, metric=gower, ranges=ranges, ensure_all_finite="allow-nan"))
