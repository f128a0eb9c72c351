"""The files that a user names, and their choices of what to read from them."""

from dataclasses import dataclass, field
from pathlib import Path

from artchip.errors import InputError
from artchip.wording import listing

_RASTERS = {".tif", ".tiff", ".gtiff", ".vrt", ".img", ".jp2", ".png", ".jpg", ".jpeg", ".bmp"}
_RASTERS |= {".bil", ".bsq", ".bip", ".nc", ".hdf", ".h5", ".pix", ".ers", ".grd", ".lan"}


@dataclass(frozen=True)
class Dialect:
    """What the user says of a table. Whatever is None is judged from the file."""

    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None  # None: UTF-8


@dataclass(frozen=True)
class Source:
    """A table or a scene, and the user's choices of what to read from it."""

    paths: list[Path]
    target: str | None = None
    features: str | None = None
    dialect: Dialect = field(default_factory=Dialect)
    bands: str | None = None
    labels: Path | None = None
    label_field: str | None = None
    label_layer: str | None = None
    unlabelled: int | None = None
    group: str | None = None  # a table's column, or a field of a scene's shapes
    nodata: tuple[float, ...] = ()  # with NaN among them, there are no other fill values
    window: int | None = None  # in time steps, if the table is a recording

    def __post_init__(self) -> None:
        if self.is_scene:
            if self.window:
                raise InputError("windows are cut from a recording, which is a table, not a scene")
            if self.target or self.features:
                raise InputError("a scene takes --labels and --bands, not --target or --features")
        elif len(self.paths) > 1:
            raise InputError(f"DATA is one table, or rasters only; got {listing(self.paths)}")
        elif self.labels or self.bands:
            raise InputError("a table takes --target and --features, not --labels or --bands")

    @property
    def is_scene(self) -> bool:
        # An ENVI raster has any suffix, and a header file beside it.
        return all(
            path.suffix.lower() in _RASTERS
            or (path.suffix.lower() in {"", ".dat", ".raw"} and path.with_suffix(".hdr").exists())
            for path in self.paths
        )

    @property
    def files(self) -> list[Path]:
        """The files named, and those that they refer to."""
        if not self.is_scene:
            return self.paths
        from artchip.data.scenes.local import label_files, raster_files

        labels = label_files(self.labels) if self.labels else []
        return [*(file for path in self.paths for file in raster_files(path)), *labels]
