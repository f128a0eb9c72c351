"""Opening rasters and shapes from local files alone, and listing the files that each refers to.

GDAL goes by a file's content, not its name, and follows whatever address it finds there. It has
no switch for that, so each file that it would open is inspected first.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.io import DatasetReader

from artchip.errors import InputError

# Formats that hold their own pixels, and VRT, whose sources we inspect.
_DRIVERS = (
    "GTiff VRT HFA JP2OpenJPEG PNG JPEG BMP GIF WEBP PNM netCDF HDF4 HDF4Image HDF5 HDF5Image GRIB "
    "NITF GPKG PCIDSK PCRaster ERS RST SAGA RRASTER AIG AAIGrid GRASSASCIIGrid GSAG GSBG GS7BG "
    "NWT_GRD NWT_GRC SRTMHGT DTED USGSDEM LAN ENVI EHdr XYZ"
)
_REMOTE = re.compile(r"(^|[^\w.])/vsi(?!zip/|gzip/|tar/)\w+[/?]|\b(?!vrt)\w\w+://", re.IGNORECASE)
# A part of a file, or a file in an archive.
_WRAPPED = re.compile(
    r'(?:NETCDF|HDF5|HDF4_\w+:\w+|GPKG):"?(.+?)"?:[^:"]*|GTIFF_DIR:\d+:(.+)|/vsigzip/(.+)'
    r"|/vsi(?:zip|tar)/(.+?\.(?:zip|tar|tgz|tar\.gz))/.+\.(?:tiff?|jp2|img|png)",
    re.IGNORECASE,
)
_SOURCES = {"sourcefilename", "sourcedataset"}
_PROSE = {"metadata", "description", "srs", "gcplist", "categorynames", "gdalrasterattributetable"}

_JSON = rb"(\xef\xbb\xbf)?[\s\x1e]*\{"
_SHAPE_HEADS = {
    ".geojson": _JSON,
    ".json": _JSON,
    ".shp": rb"\0\0\x27\x0a",
    ".gpkg": rb"SQLite format 3",
    ".fgb": rb"fgb",
    ".kml": rb"(?s).*<(\w+:)?kml",
    ".zip": rb"PK",
}
_SHAPE_PARTS = {".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".gpkg-wal", ".gpkg-shm"}
_INDIRECT = re.compile(rb"<OGR\w+DataSource|gdal_streamed_alg")
_LINKED_CRS = re.compile(rb'(?i)"crs"\s*:\s*\{[^{}]*(\{[^{}]*\}[^{}]*)?"type"\s*:\s*"(link|url)')
_HEAD_BYTES = 4096


@contextmanager
def open_raster(path: Path, **options: str) -> Iterator[Any]:
    """Read a raster that `raster_files` has passed."""
    # A plain picture is a scene too. The filter is global because threads open rasters.
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    with rasterio.Env(CPL_VSIL_CURL_ALLOWED_FILENAME="none"):
        try:
            raster = DatasetReader(path.absolute(), driver=_DRIVERS.split(), **options)
        except rasterio.errors.RasterioIOError as error:
            raise InputError(f"{path} cannot be opened as a raster: {error}") from error
        with raster:
            try:
                yield raster
            except rasterio.errors.RasterioIOError as error:
                raise InputError(f"{path} is damaged: {error.__cause__ or error}") from error


def holds_shapes(path: Path) -> bool:
    return path.suffix.lower() in _SHAPE_HEADS


def label_files(path: Path) -> list[Path]:
    return shape_files(path) if holds_shapes(path) else raster_files(path)


def raster_files(path: Path) -> list[Path]:
    """A raster's file, its sidecars, and its sources with theirs. Refuses any that is not local."""
    found: dict[Path, list[Path]] = {}
    _inspect(path, found)
    return [file for files in found.values() for file in files]


def _inspect(path: Path, found: dict[Path, list[Path]]) -> None:
    if path.resolve() in found:
        return
    files = found[path.resolve()] = [path, *_beside(path, ".vat.dbf")]
    if path.is_file() and b"<VRTDataset" in _head(path):
        for source, is_raster in _vrt_sources(path):
            files.append(source)
            if is_raster:
                _inspect(source, found)
    for sidecar in _beside(path, ".ovr", ".msk"):
        # GDAL passes over a sidecar that is damaged, but would follow one that is a description.
        if re.search(rb"^\W*[<{]|<VRTDataset", _head(sidecar)):
            _inspect(sidecar, found)
    with open_raster(path) as raster:
        if name := raster.tags(ns="OVERVIEWS").get("OVERVIEW_FILE"):
            _inspect(_local(path, name.replace(":::BASE:::", f"{path.parent}/"), Path()), found)
        files += map(Path, raster.files)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _beside(path: Path, *suffixes: str) -> list[Path]:
    names = (path.name + case for suffix in suffixes for case in (suffix, suffix.upper()))
    return [file for name in names if (file := path.with_name(name)).is_file()]


def _vrt_sources(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each file that a VRT reads, and whether GDAL opens it as a raster and not as plain bytes."""
    try:
        pending = [ElementTree.parse(path).getroot()]
    except ElementTree.ParseError as error:
        raise InputError(f"{path} cannot be opened as a raster: {error}") from error
    while pending:
        parent = pending.pop()
        raw = parent.get("subClass") == "VRTRawRasterBand"
        for element in parent:
            tag = element.tag.rpartition("}")[2].lower()
            attributes = {key.lower(): value for key, value in element.attrib.items()}
            if tag in _SOURCES:
                relative = attributes.get("relativetovrt", str(int(raw))) != "0"
                name = (element.text or "").strip()
                file = _local(path, name, path.resolve().parent if relative else Path())
                yield file, not raw and not name.startswith(("/vsizip", "/vsitar", "/vsigzip"))
            # Deeper down, a warped VRT's metadata names the files that locate it.
            elif tag not in _PROSE or parent.tag.endswith("Transformer"):
                for text in element.text or "", *attributes.values():
                    if _REMOTE.search(text) or _SOURCES & attributes.keys():
                        raise _not_local(path, text)
                pending.append(element)


def _local(path: Path, name: str, folder: Path) -> Path:
    wrapped = _WRAPPED.fullmatch(name)
    inner = "".join(wrapped.groups("")) if wrapped else name
    if _REMOTE.search(inner) or not (folder / inner).exists():
        raise _not_local(path, name)
    return folder / inner


def _not_local(path: Path, name: str) -> InputError:
    return InputError(
        f"{path} refers to {name[:200]!r}, which is not a file on this computer; "
        "artchip reads local files only, so point it at a local copy"
    )


def shape_files(path: Path) -> list[Path]:
    """A file of shapes and its other parts. Refuses one that would send GDAL elsewhere."""
    with path.open("rb") as file:
        _inspect_shapes(path, path.suffix.lower(), file)
    if path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if len(members) == 1:  # GDAL opens a lone member as it would a file
                    with archive.open(members[0]) as member:
                        _inspect_shapes(path, Path(member.name).suffix.lower(), member)
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"{path} cannot be read as polygons or points: {error}") from error
    parts = (path.with_suffix(case) for part in _SHAPE_PARTS for case in (part, part.upper()))
    return [path, *filter(Path.exists, parts)]


def _inspect_shapes(path: Path, suffix: str, file: Any) -> None:
    head = file.read(_HEAD_BYTES)
    if (
        suffix not in _SHAPE_HEADS
        or not re.match(_SHAPE_HEADS[suffix], head)
        or _INDIRECT.search(head)
    ):
        raise InputError(
            f"{path} cannot be read as polygons or points: it does not hold what its name says; "
            "save it as GeoJSON, a Shapefile or a GeoPackage"
        )
    if _SHAPE_HEADS[suffix] == _JSON and _LINKED_CRS.search(head + file.read()):
        raise InputError(
            f"{path} gives its CRS as a link, and artchip reads local files only; "
            "save it with the CRS's name, such as EPSG:32633"
        )
