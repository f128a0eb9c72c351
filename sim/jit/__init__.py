"""A cycle simulator: Verilog to machine code through Yosys and LLVM, driven a batch at a time."""
