"""Ground truth from a raster of class numbers on any grid, with its names and colours."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
from rasterio import warp
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from artchip.data.names import name_key, tidy
from artchip.data.scenes.grid import Grid
from artchip.data.scenes.local import open_raster, raster_files
from artchip.data.scenes.truth import Truth, unplaceable
from artchip.errors import InputError

CLASS_TAG, UNKNOWN_TAG = "CLASS_", "UNKNOWN_VALUE"


def raster_truth(path: Path, grid: Grid, unlabelled: int | None) -> Truth:
    files = raster_files(path)
    with open_raster(path) as raster:
        own, tags = Grid.of(raster), raster.tags(1)
        # Our own class maps may carry a second band, of match levels.
        if raster.count != 1 and raster.descriptions[:1] != ("class",):
            raise InputError(f"{path} has {raster.count} bands; labels take one, of class numbers")
        names, colours = _legend(raster, files)
    aligned = grid.coincides(own)
    if not aligned and (grid.bent or own.bent):
        raise unplaceable(path)
    if not aligned and not (grid.located and own.located):
        raise InputError(
            f"{path} is {own.width} × {own.height} and the scene is {grid.width} × {grid.height}; "
            "labels on another grid need both files to be georeferenced"
        )
    # A file with no CRS is taken to share the other's. If neither has one, any will do.
    crs = grid.crs or own.crs or "EPSG:3857"
    blanks = pd.to_numeric([unlabelled, tags.get(UNKNOWN_TAG)], errors="coerce")

    def read(window: Window) -> np.ndarray:
        with open_raster(path) as raster:
            if aligned:
                values = raster.read(1, window=window, masked=True).astype(float).filled(np.nan)
            else:
                values = np.full((window.height, window.width), np.nan)
                warp.reproject(
                    rasterio.band(raster, 1),
                    values,
                    src_crs=own.crs or crs,
                    dst_crs=crs,
                    dst_transform=grid.part(window).transform,
                    dst_nodata=np.nan,
                )
        values[np.isin(values, blanks)] = np.nan
        return values

    return Truth(read, names=names, colours=colours)


def _legend(raster: Any, files: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
    """Names and colours by class number. Of several sources, the later counts."""
    # Rasterio gives neither category names nor attribute tables, but a VRT copy has both.
    with rasterio.MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(raster, memory.name, driver="VRT")
        band = ElementTree.fromstring(memory.read().decode(errors="replace")).find("VRTRasterBand")
    assert band is not None
    names, colours = _attributes(_attribute_table(band, files))
    names |= {str(n): node.text for n, node in enumerate(band.iter("Category")) if node.text}
    for tags in raster.tags(), raster.tags(1):
        names |= {k.removeprefix(CLASS_TAG): v for k, v in tags.items() if k.startswith(CLASS_TAG)}
    if raster.colorinterp[0] == ColorInterp.palette:
        colours |= {str(n): bytes(colour[:3]).hex() for n, colour in raster.colormap(1).items()}
    return {n: tidy(name) for n, name in names.items() if tidy(name) not in ("", n)}, colours


def _attribute_table(band: ElementTree.Element, files: list[Path]) -> pd.DataFrame:
    for file in files:
        if file.name.lower() == f"{files[0].name}.vat.dbf".lower():  # as ArcGIS saves it
            from artchip.data.scenes.label_shapes import read_fields

            return pd.DataFrame(read_fields(file, None)[1])
    fields = [field.findtext("Name") for field in band.iter("FieldDefn")]
    rows = [[cell.text or "" for cell in row] for row in band.iter("Row")]
    return pd.DataFrame(rows, columns=fields)


def _attributes(table: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    columns = {name_key(str(name)): column for name, column in table.items()}
    numbers = {key: pd.to_numeric(column, errors="coerce") for key, column in columns.items()}
    values = [f"{value:.0f}" for value in numbers.get("value", table.index)]
    words = [key for key in columns if numbers[key].isna().any()]
    words.sort(key=lambda key: not re.search("name|class|label|cover", key))
    names = dict(zip(values, columns[words[0]].fillna(""), strict=True)) if words else {}
    if not {"red", "green", "blue"} <= numbers.keys():
        return names, {}
    levels = np.nan_to_num(np.column_stack([numbers[key] for key in ("red", "green", "blue")]))
    levels = np.rint(levels * (255 if levels.max(initial=0) <= 1 else 1)).clip(0, 255)
    return names, {n: bytes(rgb).hex() for n, rgb in zip(values, levels.astype("u1"), strict=True)}
