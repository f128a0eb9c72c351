#!/bin/sh
# Installs what the tests need and pip cannot give: Icarus Verilog, Verilator, a C++ compiler (for
# the generated header) and the shared Python library that cocotb loads. Each
# command is printed before it runs.
set -eu
python=$1

have() { command -v "$1" >/dev/null; }
run() { echo "+ $*" >&2; "$@"; }

programs=
have iverilog || programs="$programs iverilog"
have verilator || programs="$programs verilator"
have c++ || programs="$programs g++"
library=
"$python" -m find_libpython >/dev/null 2>&1 \
    || library=$("$python" -c 'import sys; print("libpython%d.%d" % sys.version_info[:2])')
[ -n "$programs$library" ] || exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

if [ -z "$library" ] && [ -n "$conda" ] && [ -n "$sudo" ]; then
    action=create
    [ ! -d .tools/conda-meta ] || action=install
    run "$conda" $action -y -q -p "$PWD/.tools" --override-channels -c conda-forge \
        $(echo "$programs" | sed s/g++/cxx-compiler/)
elif have apt-get && { [ -z "$sudo" ] || have sudo; }; then
    run $sudo apt-get update -qq
    run $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $programs $library
elif [ -z "$library" ] && have brew; then
    run brew install $(echo "$programs" | sed 's/iverilog/icarus-verilog/; s/g++/gcc/')
else
    echo "The tests need$programs $library, and there is no apt, Homebrew or conda to fetch" \
        "them with. Install them, then run make test again." >&2
    exit 1
fi
