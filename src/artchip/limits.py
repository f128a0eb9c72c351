"""The largest inputs that artchip accepts. Anything past them is refused before work starts."""

MAX_FEATURES = 4096
MAX_CLASSES = 4096
MAX_NODES = 1 << 20
MAX_MODEL_BYTES = 1 << 29
MAX_LANES = 256
MAX_CHIP_FEATURES = 1024
MAX_CHIP_CLASSES = 256
MAX_CHIP_NODES = 1 << 16
MAX_PARALLEL_BITS = 1 << 16  # of weights in registers
