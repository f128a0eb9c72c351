from tests.cli.conftest import artchip  # noqa: F401
