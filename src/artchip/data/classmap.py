"""The class map: a GeoTIFF on the scene's grid, with colours and class names."""

import colorsys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from artchip.data.ground import CLASS_TAG
from artchip.data.scene import TILE, Scene, open_raster
from artchip.errors import InputError
from artchip.files import replacing

MATCH_STEPS = 10_000
UNKNOWN_COLOUR = 0, 0, 0
_CACHE_BYTES = 1 << 26  # GDAL would otherwise keep written tiles in a twentieth of all memory
_PALETTE = (
    "4e79a7 f28e2b 59a14f e15759 76b7b2 edc948 b07aa1 ff9da7 9c755f a0cbe8 "
    "ffbe7d 8cd17d b6992d 1f6b3a d37295 5b4b8a 499894 d4a6c8 d7b5a6 79706e"
)


def colours(count: int) -> np.ndarray:
    """Red, green and blue from 0 to 255 for each class."""
    chosen = [tuple(bytes.fromhex(colour)) for colour in _PALETTE.split()]
    spread = [colorsys.hsv_to_rgb(n * 0.618 % 1, 0.65, 240 - n % 3 * 50) for n in range(count)]
    return np.array((chosen + spread)[:count], np.uint8).reshape(count, 3)


@dataclass(frozen=True)
class Legend:
    """The pixel value of each class. The type's two largest values belong to no class."""

    values: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, classes: np.ndarray, names: list[str], match: bool) -> "Legend":
        """Class numbers keep their value where they can. Other classes count from 1."""
        numbers = all(type(label) in (int, float) for label in classes.tolist())
        kept = numbers and classes.min() >= 0 and classes.max() < 65534
        values = classes if kept else np.arange(1, len(classes) + 1)
        top = max(values.max(), MATCH_STEPS if match else 0)
        return cls(values.astype(np.min_scalar_type(int(top) + 2)), names)

    @property
    def nodata(self) -> int:
        return int(np.iinfo(self.values.dtype).max)

    @property
    def unknown(self) -> int:
        return self.nodata - 1

    @property
    def entries(self) -> dict[int, str]:
        return dict(zip(self.values.tolist(), self.names, strict=True))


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
            with open_raster(draft, "r+") as raster:
                for window, tile in tiles:
                    raster.write(tile, window=window)
            whole = _is_whole(draft)
        except RasterioError:
            whole = False
        if not whole:
            raise OSError(f"{path} could not be written in full; is the disk full?")
        # GIS programs look for category names beside the file, and would trust stale statistics.
        sidecar = path.with_name(path.name + ".aux.xml")
        if all(name == str(value) for value, name in legend.entries.items()):
            sidecar.unlink(missing_ok=True)
        else:
            with replacing(sidecar) as names:
                _categories(legend).write(names, encoding="utf-8")


def _header(scene: Scene, legend: Legend, match: bool) -> bytes:
    """The map without its tiles."""
    with rasterio.MemoryFile() as memory:
        with memory.open(sparse_ok=True, **_profile(scene, legend, match)) as raster:
            _describe(raster, legend)
        return memory.read()


def _profile(scene: Scene, legend: Legend, match: bool) -> dict[str, object]:
    grid = scene.grid
    place = {"crs": grid.crs, "transform": grid.transform if grid.located else None}
    with open_raster(scene.bands[0].path) as first:
        points, crs = first.gcps
        if points and not grid.located:
            place = {"crs": crs, "gcps": points}
        place["rpcs"] = first.rpcs
    return place | {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "count": 1 + match,
        "dtype": legend.values.dtype,
        "nodata": legend.nodata,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "compress": "lzw",
        "bigtiff": "if_safer",
    }


def _describe(raster: Any, legend: Legend) -> None:
    raster.set_band_description(1, "class")
    names = {f"{CLASS_TAG}{value}": name for value, name in legend.entries.items()}
    raster.update_tags(1, UNKNOWN_VALUE=legend.unknown, **names)
    if legend.values.dtype.itemsize <= 2:
        table = dict(zip(legend.entries, map(tuple, colours(len(legend.names))), strict=True))
        raster.write_colormap(1, table | {legend.unknown: UNKNOWN_COLOUR})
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


def _categories(legend: Legend) -> ElementTree.ElementTree:
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories, names = ElementTree.SubElement(band, "CategoryNames"), legend.entries
    for value in range(max(names) + 1):
        name = "".join(filter(str.isprintable, names.get(value, "")))
        ElementTree.SubElement(categories, "Category").text = name
    return ElementTree.ElementTree(root)
