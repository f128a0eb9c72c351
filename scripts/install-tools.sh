#!/bin/sh
# Installs what the tests need and pip cannot give: Icarus Verilog, Verilator, compilers for the
# generated header on this machine and on RISC-V, and the shared Python library that cocotb loads.
# Each command is printed before it runs.
set -eu
python=$1

have() { command -v "$1" >/dev/null; }
run() { echo "+ $*" >&2; "$@"; }

debian= homebrew= forge=
need() { have "$1" || { debian="$debian $2"; homebrew="$homebrew $3"; forge="$forge ${4-}"; }; }
need iverilog iverilog icarus-verilog iverilog
need verilator verilator verilator verilator
need c++ g++ gcc cxx-compiler
need riscv64-unknown-elf-gcc gcc-riscv64-unknown-elf riscv-software-src/riscv/riscv-gnu-toolchain
"$python" -m find_libpython >/dev/null 2>&1 \
    || debian="$debian $("$python" -c 'import sys; print("libpython%d.%d" % sys.version_info[:2])')"
[ -n "$debian" ] || exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

if have apt-get && { [ -z "$sudo" ] || have sudo; }; then
    run $sudo apt-get update -qq
    run $sudo env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $debian
elif [ -n "$homebrew" ] && have brew; then
    run brew install $homebrew
elif [ -n "$(echo $forge)" ] && [ -n "$conda" ]; then
    action=create
    [ ! -d .tools/conda-meta ] || action=install
    run "$conda" $action -y -q -p "$PWD/.tools" --override-channels -c conda-forge $forge
    have riscv64-unknown-elf-gcc || echo "conda-forge has no riscv64-unknown-elf-gcc;" \
        "the firmware tests fail until you install one." >&2
else
    echo "The tests need what Debian calls$debian, and nothing here can fetch it." \
        "Install it, then run make test again." >&2
    exit 1
fi
