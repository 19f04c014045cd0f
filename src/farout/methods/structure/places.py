"""A place lies near the others of its region, so a lost minus sign shows even in a world table."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.findings.found import Event, Found, verbatim
from farout.methods.structure.blame import likeliest, slips
from farout.methods.structure.columns import Columns
from farout.stats.medians import group_medians
from farout.tables.roles import words_in

LATITUDE, LONGITUDE = (
    {"lat", "latitude", "latitud"},
    {"lon", "long", "lng", "longitude", "longitud"},
)
EARTH_RADIUS = 6371.0
FEWEST_PLACES = 4
# A key names regions if its groups are this much smaller than the whole table, and if no more
# than this share of the places stray from them.
TIGHTER, MOST_ASTRAY = 0.4, 0.03
# A stray is this many of its region's radii from every other place in it. If no sign or swap
# brings it back it may be an island, and is listed only from the second distance.
ASTRAY, REMOTE = 3.0, 6.0
# A sign that puts a place this many times nearer to its region is no coincidence.
SURELY_NEARER = 20.0
# Where many places are remote, the regions are loose, and only the furthest are worth a look.
MOST_REMOTE, MOST_STRAYS = 3, 200
# Two rows at one place are worth a look where this share of the places differ.
DISTINCT = 0.9
SAMPLE_ROWS = 20_000


def stray_places(columns: Columns) -> Iterator[Found]:
    words = [set(words_in(name)) for name in columns.names]
    for north in (at for at, own in enumerate(words) if own & LATITUDE):
        rest = words[north] - LATITUDE
        easts = [at for at, own in enumerate(words) if own & LONGITUDE and own - LONGITUDE == rest]
        if len(easts) == 1:
            yield from _strays(columns, (north, easts[0]))
            yield from _copies(columns, (north, easts[0]))


def _copies(columns: Columns, pair: tuple[int, int]) -> Iterator[Found]:
    """A row that was started as a copy of the one above may have kept its place."""
    north, east = map(columns.column, pair)
    rows = 1 + np.flatnonzero((north[1:] == north[:-1]) & (east[1:] == east[:-1]) & (east[1:] != 0))
    places = (north + 1j * east)[~np.isnan(north + east)]
    if not 0 < len(rows) <= MOST_REMOTE or len(np.unique(places)) < max(50, DISTINCT * len(places)):
        return
    for at, values in zip(pair, (north, east), strict=True):
        yield Found(
            row=rows,
            kind="relation",
            score=1.0,
            far=False,
            reason="{column} is {value}: the place is exactly that of the row above.",
            column=columns.names[at],
            value=values[rows],
            cause="copy",
            event=Event("copied place", within="row"),
            treatable=False,
        )


def _strays(columns: Columns, pair: tuple[int, int]) -> Iterator[Found]:
    degrees = np.array([columns.column(at) for at in pair])
    # Nought, nought is how a missing place is often written.
    rows = np.flatnonzero(~np.isnan(degrees).any(axis=0) & degrees.any(axis=0))
    if len(rows) < 3 * FEWEST_PLACES or (np.abs(degrees[0, rows]) > 90).mean() > MOST_ASTRAY:
        return
    if not (keys := _regions(columns, degrees, rows)):
        return
    place = np.unique(degrees[0, rows] + 1j * degrees[1, rows], return_inverse=True)[1]
    points = _on_globe(degrees[:, rows])
    overall = float(np.median(_from_centres(points, np.zeros(len(rows), np.int64))))
    best: dict[int, tuple[float, list[Found]]] = {}
    for key in keys:
        codes = columns.codes(key)[rows]
        firsts = np.unique(codes * len(rows) + place, return_index=True)[1]
        firsts = firsts[codes[firsts] > 0]
        firsts = firsts[np.bincount(codes[firsts])[codes[firsts]] >= FEWEST_PLACES]
        if 4 * len(firsts) < place.max() + 1:
            continue
        for at, near, radius in _far_from_regions(points[:, firsts], codes[firsts], overall):
            same = rows[(place == place[firsts[at]]) & (codes == codes[firsts[at]])]
            found = _finding(columns, pair, degrees[:, same[0]], same, near, radius, key)
            merit = float(np.max(found[0].score)) if found else 0.0
            if found and merit > best.get(same[0], (0.0,))[0]:
                best[same[0]] = merit, found
    worst = [found for _, found in sorted(best.values(), key=lambda each: -each[0])]
    for place_in_list, found in enumerate(worst):
        if found[0].cause or place_in_list < MOST_REMOTE:
            yield from found


def _regions(columns: Columns, degrees: Floats, rows: Ints) -> list[str]:
    """The keys that may name regions. In a long table, categories are tried on a sample first."""
    if len(rows) <= SAMPLE_ROWS:
        return columns.keys
    rows = rows[spaced(len(rows), SAMPLE_ROWS)]
    points = _on_globe(degrees[:, rows])
    overall = np.median(_from_centres(points, np.zeros(len(rows), np.int64)))
    return [
        key
        for key in (each.name for each in columns.offered if each.levels)
        if np.median(_from_centres(points, columns.codes(key)[rows])) < TIGHTER * overall
    ]


def _far_from_regions(
    points: Floats, regions: Ints, overall: float
) -> Iterator[tuple[int, Floats, float]]:
    """Each stray, with the places that make up its region, and the region's radius."""
    distances = _from_centres(points, regions)
    radii = group_medians(distances, regions)[0][regions]
    if (typical := float(np.median(radii))) > TIGHTER * overall:
        return
    radii = np.maximum(1.5 * radii, typical)
    strays = []
    far = np.flatnonzero(distances > ASTRAY * radii)
    for at in far[np.argsort(-(distances / radii)[far])][:MOST_STRAYS].tolist():
        others = np.flatnonzero(regions == regions[at])
        others = np.union1d(others[spaced(len(others), SAMPLE_ROWS // 10)], at)
        apart = np.sort(_distances(points[:, others], points[:, at]))
        near = points[:, others[distances[others] <= ASTRAY * radii[at]]]
        # In a large region, one companion may be another copy of the same slip.
        if apart[1 + len(others) // 30] > ASTRAY * radii[at] > 0:
            strays.append((at, near, float(radii[at])))
    if len(strays) <= max(1, MOST_ASTRAY * len(regions)):
        yield from strays


def _finding(
    columns: Columns,
    pair: tuple[int, int],
    degrees: Floats,
    rows: Ints,
    region: Floats,
    radius: float,
    key: str,
) -> list[Found]:
    def distance(north: float, east: float) -> float:
        return float(_distances(region, _on_globe(np.array([north, east]))).min())

    north, east = degrees.tolist()
    away = distance(north, east)
    said = "{column} is {value}, which puts the place {figure} km from the others with its "
    said += verbatim(key)

    def found(axis: int, reason: str, **fields: object) -> Found:
        return Found(
            row=rows,
            kind="relation",
            far=True,
            reason=said + reason,
            column=columns.names[pair[axis]],
            value=degrees[axis],
            figure=float(f"{away:.2g}"),
            against=columns.names[pair[1 - axis]],
            event=Event(f"place {pair[0]}", rows[0]),
            **fields,  # type: ignore[arg-type]
        )

    repairs = [(-north, east), (north, -east), (-north, -east), (east, north)]
    # Angles that go round the globe several times may land anywhere.
    left, repair = min(
        (distance(*each) if abs(each[0]) <= 90 and abs(each[1]) <= 360 else np.inf, each)
        for each in repairs
    )
    if left < min(2 * radius, away / ASTRAY**2):
        cause = "swap" if repair == repairs[-1] else "sign"
        return [
            found(
                axis,
                ": {suggestion} would put it among them.",
                score=4 + np.log10(away / radius),
                assessment="wrong" if away > SURELY_NEARER * max(left, radius / 2) else "suspect",
                cause=cause,
                suggestion=repair[axis],
                expected=repair[axis],
            )
            for axis in (0, 1)
            if repair[axis] != degrees[axis]
        ]
    if away < REMOTE * radius:
        return []
    x, y, z = np.median(region, axis=1)
    centre = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    axis = int(distance(north, centre[1]) < distance(centre[0], east))
    step = np.array([columns.step(pair[axis])])
    typed, chances = slips(degrees[[axis]], step)
    moved = np.array([[distance(*((north, v) if axis else (v, east)))] for v in typed[:, 0]])
    inside = (moved < radius) & (np.abs(typed) <= (90, 360)[axis])
    typed, chances = likeliest(typed, chances * inside * np.exp(-moved / radius), step)
    return [
        found(
            axis,
            ".",
            score=1 + np.log10(away / radius / REMOTE),
            assessment="suspect" if chances.any() and away > 3 * REMOTE * radius else "extreme",
            expected=round(float(centre[axis]), 2),
            alternatives=np.tile(np.where(chances > 0, typed, np.nan).T, (len(rows), 1)),
        )
    ]


def _on_globe(degrees: Floats) -> Floats:
    """Points in space, in kilometres, so that neither the poles nor 180 degrees are special."""
    north, east = np.radians(degrees)
    across = EARTH_RADIUS * np.cos(north)
    return np.array([across * np.cos(east), across * np.sin(east), EARTH_RADIUS * np.sin(north)])


def _distances(points: Floats, point: Floats) -> Floats:
    """Along the surface."""
    chords = np.linalg.norm(points - point.reshape(3, -1), axis=0)
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / (2 * EARTH_RADIUS), 1)))


def _from_centres(points: Floats, regions: Ints) -> Floats:
    centres = np.array([group_medians(each, regions)[0] for each in points])
    centres *= EARTH_RADIUS / np.maximum(np.linalg.norm(centres, axis=0), 1e-9)
    return _distances(points, centres[:, regions])
