"""The options that say what to read, and the reading of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from artchip.cli.console import say
from artchip.errors import InputError

if TYPE_CHECKING:
    from artchip.data.labels import Known
    from artchip.data.samples import Samples, Source
    from artchip.data.schema import Schema


def _table(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Tables")


def _scene(metavar: str, help: str, **checks: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Scenes", **checks)


def _recording(help: str) -> Any:
    return typer.Option(metavar="N", help=help, rich_help_panel="Recordings", min=1)


@dataclass(frozen=True)
class Data:
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA",
            help="A table, one raster, or a raster for each band.",
            exists=True,
            dir_okay=False,
        ),
    ]
    features: Annotated[
        str | None, _table("LIST", "Feature columns, by name or number: red,nir or 2-5,8.")
    ] = None
    header: Annotated[
        bool | None,
        _table(
            None, "Whether a row names the columns, if that is misjudged.", "--header/--no-header"
        ),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _table(None, "The decimal mark, where 1,234 could be either.")
    ] = None
    sheet: Annotated[
        str | None, _table("NAME", "A workbook's sheet. By default the largest visible.")
    ] = None
    encoding: Annotated[str | None, _table("NAME", "The text's encoding, if not UTF-8.")] = None
    bands: Annotated[str | None, _scene("LIST", "Bands to use, by name or number: 1-5,7.")] = None
    nodata: Annotated[
        list[float] | None,
        typer.Option(metavar="VALUE", help="A fill value that the file does not declare."),
    ] = None

    @property
    def files(self) -> list[Path | None]:
        """Those named, and those that they refer to."""
        return [*self.source().files]

    def source(self) -> "Source":
        from artchip.data.source import Dialect, Source

        dialect = Dialect(self.header, self.decimal, self.sheet, self.encoding)
        return Source(
            self.data,
            features=self.features,
            dialect=dialect,
            bands=self.bands,
            nodata=tuple(self.nodata or ()),
        )


@dataclass(frozen=True)
class Labelled(Data):
    target: Annotated[
        str | None, _table("COLUMN", "The label column, by name or number. By default the last.")
    ] = None
    labels: Annotated[
        Path | None,
        _scene("FILE", "A raster of class numbers, or polygons or points.", exists=True),
    ] = None
    label_field: Annotated[str | None, _scene("NAME", "The shapes' field of classes.")] = None
    label_layer: Annotated[str | None, _scene("NAME", "The layer, if there are several.")] = None
    unlabelled: Annotated[
        int | None, _scene("VALUE", "A value of the label raster that means no label.")
    ] = None

    def source(self) -> "Source":
        return replace(
            super().source(),
            target=self.target,
            labels=self.labels,
            label_field=self.label_field,
            label_layer=self.label_layer,
            unlabelled=self.unlabelled,
        )

    def read(self, labelled: bool = True) -> "Samples":
        return _read(self.source(), None, labelled)

    def read_for(self, model: Any, schema: "Schema") -> "Samples":
        """The model's features, with each label filed under one of its classes or a new one."""
        from artchip.data.labels import Known
        from artchip.workflows.answers import Classifier, is_clusterer

        front_end = getattr(model, "front_end_", None)
        if is_clusterer(model) or not len(model.classes_):
            return _read(self.source(), schema, not is_clusterer(model), front_end=front_end)
        recognises = Classifier(model, schema).recognises
        known = Known(model.classes_.tolist(), schema.class_names, recognises)
        return _read(self.source(), schema, True, known, front_end=front_end)


@dataclass(frozen=True)
class Tested(Labelled):
    test: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DATA",
            help="Measure accuracy on this data. Repeat it for each band's file.",
            exists=True,
            dir_okay=False,
        ),
    ] = None
    test_labels: Annotated[
        Path | None,
        _scene("FILE", "Labels for --test or, without it, other labels for DATA.", exists=True),
    ] = None

    @property
    def files(self) -> list[Path | None]:
        test = self._test_source()
        return [*self.source().files, *(test.files if test else [])]

    def _test_source(self) -> "Source | None":
        if not (self.test or self.test_labels):
            return None
        # The schema finds the features and labels, wherever this file has them.
        other = replace(self, data=self.test or self.data, labels=self.test_labels)
        source = replace(other, features=None, bands=None, target=None).source()
        if source.is_scene and not self.test_labels:
            raise InputError("a scene given to --test needs --test-labels")
        return source

    def read_test(self, schema: "Schema", classes: Any, front_end: Any = None) -> "Samples | None":
        from artchip.data.labels import Known

        source, known = self._test_source(), Known(list(classes), schema.class_names)
        return _read(source, schema, True, known, "Test data: ", front_end) if source else None


@dataclass(frozen=True)
class Grouped(Tested):
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Hold out together the rows, or shapes, with one value here. It is no feature.",
        ),
    ] = None

    def read(self, labelled: bool = True) -> "Samples":
        return _read(replace(self.source(), group=self.group), None, labelled)


@dataclass(frozen=True)
class Recorded(Grouped):
    window: Annotated[
        int | None,
        _recording("DATA is a recording, with a row a time step. Learn windows of N steps."),
    ] = None
    hop: Annotated[
        int | None, _recording("Steps from one window to the next. By default half a window.")
    ] = None
    max_features: Annotated[
        int | None, _recording("Pick at most N features of the windows. By default 40.")
    ] = None

    def read(self, labelled: bool = True) -> "Samples":
        from artchip.workflows.recordings import read_recording

        if self.window is None:
            if self.hop or self.max_features:
                raise InputError("--hop and --max-features are for a recording; add --window")
            return super().read(labelled)
        source = replace(self.source(), group=self.group)
        return _said(read_recording(source, self.window, self.hop, labelled))


def _read(
    source: "Source",
    schema: "Schema | None",
    labelled: bool,
    known: "Known | None" = None,
    prefix: str = "",
    front_end: Any = None,
) -> "Samples":
    from artchip.data.samples import read_samples
    from artchip.workflows.recordings import read_windows

    if schema and front_end:
        return _said(read_windows(source, schema, front_end, labelled, known), prefix)
    return _said(read_samples(source, schema, labelled, known), prefix)


def _said(samples: "Samples", prefix: str = "") -> "Samples":
    for note in samples.notes:
        say(prefix + note)
    return samples


def open_model(path: Path) -> tuple[Any, "Schema"]:
    """A model that takes plain arrays, and the schema that finds its features in a file."""
    from artchip import load
    from artchip.data.schema import Schema
    from artchip.workflows.answers import members

    model = load(path)
    if not hasattr(members(model)[0], "format_"):
        raise InputError(
            f"{path} holds {type(model).__name__}, which has no core and which only Python can "
            "use; open it with artchip.load, or make a model with `artchip train`"
        )
    if getattr(model, "targets", "labels") != "labels":
        raise InputError(f"{path} holds analog targets, which only Python can use")
    schema = Schema.of(model)
    for part in model, *members(model):
        vars(part).pop("feature_names_in_", None)
    return model, schema


def save_model(model: Any, schema: "Schema", path: Path) -> None:
    schema.store(model)
    model.save(path)
