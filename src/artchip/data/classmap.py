"""The class map: a GeoTIFF on the scene's grid, with colours and class names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from artchip.data.legend import MATCH_STEPS, Legend, MapValues
from artchip.data.scenes.label_raster import CLASS_TAG, UNKNOWN_TAG
from artchip.data.scenes.local import open_raster
from artchip.data.scenes.scene import TILE, Scene
from artchip.errors import InputError
from artchip.files import replacing

UNKNOWN_COLOUR = 0, 0, 0
_CACHE_BYTES = 1 << 26  # GDAL would otherwise keep written tiles in a twentieth of all memory
_SIDECARS = ".aux.xml .aux .ovr .ovr.aux.xml .msk .msk.ovr .vat.dbf .vat.cpg"


def sidecars(path: Path) -> list[Path]:
    """The pyramids, masks and statistics that GIS programs keep beside a map, and would trust."""
    suffixes = _SIDECARS.split() + _SIDECARS.upper().split()
    names = {path.absolute(), path.resolve()}
    found = [name.with_name(name.name + suffix) for name in names for suffix in suffixes]
    # Erdas pyramids take the stem alone, so they may be another raster's. They say whose.
    stem = path.with_suffix(".aux")
    if stem.is_file():
        with stem.open("rb") as file:
            found += [stem] * (os.fsencode(path.name) + b"\0" in file.read(1 << 16))
    return [file for file in found if file.is_file()]


def write_class_map(
    path: Path,
    scene: Scene,
    legend: Legend,
    tiles: Iterable[tuple[Window, np.ndarray]],
    match: bool,
) -> None:
    """`tiles` hold (band, row, column): the classes and, if `match`, the match levels."""
    if path.suffix.lower() not in {".tif", ".tiff"}:
        raise InputError(f"a scene's class map is a GeoTIFF; name it {path.stem}.tif")
    with replacing(path) as draft, rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        # Python writes the header: if GDAL meets a full disk there, it never returns.
        draft.write_bytes(_header(scene, legend, match))
        try:
            with rasterio.open(draft, "r+") as raster:
                for window, tile in tiles:
                    raster.write(tile, window=window)
            whole = _is_whole(draft)
        except RasterioError:
            whole = False
        if not whole:
            raise OSError(f"{path} could not be written in full; is the disk full?")
        for stale in sidecars(path):
            stale.unlink(missing_ok=True)
        entries = dict(zip(legend.values.tolist(), legend.names, strict=True))
        if any(name != str(value) for value, name in entries.items()):
            with replacing(path.with_name(path.name + ".aux.xml")) as names:
                _categories(entries).write(names, encoding="utf-8")


def _header(scene: Scene, legend: Legend, match: bool) -> bytes:
    """The map without its tiles."""
    values = MapValues.of(legend, match)
    with rasterio.MemoryFile() as memory:
        with memory.open(sparse_ok=True, **_profile(scene, values, match)) as raster:
            _describe(raster, legend, values.unknown)
        return memory.read()


def _profile(scene: Scene, values: MapValues, match: bool) -> dict[str, object]:
    grid = scene.grid
    place = {"crs": grid.crs, "transform": grid.transform if grid.located else None}
    with open_raster(scene.finest.path) as first:
        points, crs = first.gcps
        if points and first.transform.is_identity:
            place = {"crs": crs, "gcps": points}
        place["rpcs"] = first.rpcs
    return place | {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "count": 1 + match,
        "dtype": values.classes.dtype,
        "nodata": values.nodata,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "compress": "lzw",
        "bigtiff": "if_safer",
    }


def _describe(raster: Any, legend: Legend, unknown: int) -> None:
    raster.set_band_description(1, "class")
    values = legend.values.tolist()
    names = {f"{CLASS_TAG}{value}": name for value, name in zip(values, legend.names, strict=True)}
    raster.update_tags(1, **{UNKNOWN_TAG: unknown}, **names)
    if unknown < 1 << 16:
        table = dict(zip(values, map(tuple, legend.colours), strict=True))
        raster.write_colormap(1, table | {unknown: UNKNOWN_COLOUR})
    if raster.count > 1:
        raster.set_band_description(2, "match")
        raster.scales = 1, 1 / MATCH_STEPS


def _is_whole(draft: Path) -> bool:
    """GDAL writes its last tiles on closing, when it no longer reports a full disk."""
    size = draft.stat().st_size
    with open_raster(draft) as raster:
        for (row, column), _ in raster.block_windows(1):
            start = raster.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", 1)
            if not start or int(start) + raster.block_size(1, row, column) > size:
                return False
    return True


def _categories(names: dict[int, str]) -> ElementTree.ElementTree:
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for value in range(max(names) + 1):
        name = "".join(filter(str.isprintable, names.get(value, "")))
        ElementTree.SubElement(categories, "Category").text = name
    return ElementTree.ElementTree(root)
