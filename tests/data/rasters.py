"""Small rasters and label files for the tests."""

import json

import numpy as np
import rasterio
from rasterio.transform import Affine

CRS = "EPSG:32616"
WEST, NORTH = 500_000, 4_500_000
TRANSFORM = Affine(30, 0, WEST, 0, -30, NORTH)


def write(path, values, names=(), tags=(), colours=None, about=(), **profile):
    """`about` holds attributes to set, such as scales."""
    values = values if values.ndim == 3 else values[None]
    size = dict(zip(("count", "height", "width"), values.shape, strict=True))
    profile = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM} | profile
    with rasterio.open(path, "w", dtype=values.dtype, **size, **profile) as raster:
        for name, value in dict(about).items():
            setattr(raster, name, value)
        raster.write(values)
        raster.update_tags(1, **dict(tags))
        if colours:
            raster.write_colormap(1, colours)
        for index, name in enumerate(names, 1):
            raster.set_band_description(index, name)
    return path


def fields(height=20, width=30, bands=3):
    """Three upright fields, of classes 1 to 3, whose every band tells them apart."""
    labels = np.tile(np.arange(width) * 3 // width + 1, (height, 1)).astype(np.uint8)
    noise = np.random.default_rng(0).integers(0, 20, (bands, height, width))
    return (60 * labels + noise + 5 * np.arange(bands)[:, None, None]).astype(np.uint8), labels


def box(left, top, right, bottom):
    """A polygon, from pixel coordinates."""
    corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
    return {
        "type": "Polygon",
        "coordinates": [[(WEST + 30 * x, NORTH - 30 * y) for x, y in corners]],
    }


def write_shapes(path, records, crs=CRS):
    features = [{"type": "Feature", "geometry": shape, "properties": own} for shape, own in records]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features} | named))
    return path
