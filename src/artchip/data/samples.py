"""From the files that a user names to the rows that a network learns."""

from artchip.data.labels import Known
from artchip.data.rows import Samples
from artchip.data.schema import Schema
from artchip.data.source import Source
from artchip.data.tables.samples import table_samples

__all__ = ["Samples", "Source", "read_samples"]


def read_samples(
    source: Source, schema: Schema | None = None, labelled: bool = True, known: Known | None = None
) -> Samples:
    """The complete rows or valid pixels.

    With a model's `schema` they have its features in its order, and with its `known` classes
    their labels are filed under those.
    """
    if source.is_scene:
        from artchip.data.scenes.samples import scene_samples  # GDAL is slow to load

        return scene_samples(source, schema, labelled, known)
    return table_samples(source, schema, labelled, known)
