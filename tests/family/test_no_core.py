"""Whatever needs a core says that these networks have none."""

from functools import partial

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from artchip import ART2, ART3, GaussianART, TaggedART, connect
from artchip.cli.app import main
from artchip.errors import InputError
from artchip.hw.sizing import size_core

X, y = load_iris(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("model", [ART2(), ART3(), GaussianART(), TaggedART()], ids=repr)
def test_there_is_no_core(model):
    for ask in size_core, partial(connect, "sim"):
        with pytest.raises(InputError, match=f"a core runs .* not {type(model).__name__}"):
            ask(model.fit(X[:9], y[:9]))


@pytest.mark.parametrize(
    "command",
    [
        "classify model.json rows.csv -o out.csv",
        "evaluate model.json rows.csv",
        "teach model.json rows.csv -o out.json",
        "generate model.json -o out",
        "generate model.json -o out --board icebreaker",
        "pack model.json -o out.bin",
        "verify model.json rows.csv",
        "build model.json --board icebreaker -o out",
        "board model.json",
    ],
)
def test_commands_refuse_the_file(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    pd.concat([X, y], axis=1).to_csv("rows.csv", index=False)
    TaggedART().fit(X, y).save("model.json")
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    error = " ".join(capsys.readouterr().err.split())
    assert "TaggedART" in error
    assert "core" in error
    assert not list(tmp_path.glob("out*"))
