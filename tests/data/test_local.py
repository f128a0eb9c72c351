"""Files that name an address. The only address here is that of this test's own server."""

import http.server
import json
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pyogrio
import pytest

from artchip.data.samples import read_samples
from artchip.errors import InputError
from tests.data.rasters import CRS, box, fields, write_shapes


@pytest.fixture
def address(monkeypatch):
    """That of a server which must stay unasked."""
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def log_error(self, *_):
            asked.append(self.path)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "2")
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/b"
        server.shutdown()
    assert not asked


def vrt(source, relative=0):
    return (
        '<VRTDataset rasterXSize="30" rasterYSize="20"><VRTRasterBand dataType="Byte" band="1">'
        f'<SimpleSource><SourceFilename relativeToVRT="{relative}">{source}</SourceFilename>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )


WMTS = "<GDAL_WMTS><GetCapabilitiesUrl>@</GetCapabilitiesUrl></GDAL_WMTS>"
ITEM = '<MDI key="OVERVIEW_FILE">@</MDI>'
PAM = f'<PAMDataset><Metadata domain="OVERVIEWS">{ITEM}</Metadata></PAMDataset>'
RASTERS = {
    "vsicurl": {"scene.tif": vrt("/vsicurl/@.tif")},
    "url": {"scene.tif": vrt("@.tif")},
    "zipped": {"scene.tif": vrt("/vsizip//vsicurl/@.zip/b.tif")},
    "opendap": {"scene.tif": vrt('NETCDF:"@.nc":v')},
    "nested": {"scene.tif": vrt("inner.vrt", 1), "inner.vrt": vrt("@.tif")},
    "service": {"scene.tif": WMTS},
    "service as a source": {"scene.tif": vrt("s.xml", 1), "s.xml": WMTS},
    "labels": {"y.tif": vrt("@.tif")},
    "overviews": {"scene.tif.ovr": WMTS},
    "mask": {"scene.tif.msk": vrt("@.tif")},
    "overviews by name": {"scene.tif.aux.xml": PAM},
}


@pytest.mark.parametrize("files", RASTERS.values(), ids=RASTERS)
def test_a_raster_that_names_an_address_is_refused(tmp_path, source, address, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text.replace("@", address))
    with pytest.raises(InputError, match=r"local files only|cannot be opened"):
        read_samples(source)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("kind", ["crs", "layer"])
def test_shapes_that_name_an_address_are_refused(tmp_path, source, address, kind, zipped):
    path = write_shapes(tmp_path / "y.geojson", [(box(0, 0, 4, 2), {"class": 1})])
    link = {"crs": {"properties": {"href": address}, "type": "link"}}
    layer = f'<OGRVRTLayer name="y"><SrcDataSource>{address}</SrcDataSource></OGRVRTLayer>'
    linked = json.dumps(json.loads(path.read_text()) | link)
    path.write_text(linked if kind == "crs" else f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    if zipped:
        with zipfile.ZipFile(tmp_path / "y.zip", "w") as archive:
            archive.write(path, path.name)
        path = tmp_path / "y.zip"
    with pytest.raises(InputError, match=r"as a link|what its name says"):
        read_samples(replace(source, labels=path))


@pytest.mark.parametrize("name", ["scene.tif", "GTIFF_DIR:1:@/scene.tif", "/vsizip/@/s.zip/s.tif"])
def test_local_sources_are_read_and_listed(tmp_path, source, name):
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.write(source.paths[0], "s.tif")
    (tmp_path / "inner.vrt").write_text(vrt(name.replace("@", str(tmp_path)), int("@" not in name)))
    (tmp_path / "outer.vrt").write_text(vrt("inner.vrt", 1))
    source = replace(source, paths=[tmp_path / "outer.vrt"])
    assert np.array_equal(read_samples(source).X.ravel(), fields()[0][0].ravel())
    assert tmp_path / ("s.zip" if "zip" in name else "scene.tif") in source.files


def test_sidecars_and_a_shapefiles_parts_are_listed(tmp_path, source):
    (tmp_path / "scene.tif.aux.xml").write_text("<PAMDataset/>")
    drawn = write_shapes(tmp_path / "y.geojson", [(box(0, 0, 4, 2), {"class": 1})])
    meta, _, shapes, columns = pyogrio.raw.read(drawn)
    path = tmp_path / "y.shp"
    pyogrio.raw.write(path, shapes, columns, meta["fields"], crs=CRS, geometry_type="Polygon")
    names = {file.name for file in replace(source, labels=path).files}
    assert names >= {"scene.tif.aux.xml", "y.dbf", "y.shx", "y.prj"}
