#!/bin/sh
# Builds a wheel from the last commit, installs it in a new environment outside the checkout, and
# runs the demo there.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3}" -m venv "$work/env"
"$work/env/bin/pip" wheel --quiet --no-deps --wheel-dir "$work" "git+file://$PWD"
cd "$work"
env/bin/pip install --quiet artchip-*.whl
env/bin/artchip demo -o "demo output" --json
