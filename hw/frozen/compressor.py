"""A pipelined sum of many narrow terms, as a tree of full adders.

A carry chain costs about four LUTs to enter and leave, which is more than a narrow adder's own.
A full adder takes two LUTs and removes a bit, and one chain adds the last two rows.
"""

from collections.abc import Sequence

from amaranth import Cat, Module, Value

from artchip.hw.pipeline import delayed, named, register


def compressor_delay(terms: int) -> int:
    """A cycle for each layer of full adders, and one for the carry chain."""
    layers = 1
    while terms > 3:
        # The most that a column keeps of its own, and the most carries that it gets.
        terms = max(bits // 3 + bits % 3 for bits in range(terms - 2, terms + 1)) + terms // 3
        layers += 1
    return layers + 1


def compressed(m: Module, terms: Sequence[Value], width: int, delay: int) -> Value:
    """The sum of `terms`, which must fit `width` bits, `delay` cycles later."""
    columns = [
        named(m, Cat(term[bit] for term in terms if bit < len(term)), "column")
        for bit in range(width)
    ]
    for _ in range(delay - 1):
        columns = [delayed(m, column, name="column") for column in _layer(columns)]
    assert all(len(column) <= 2 for column in columns), "the delay is too short"
    rows = (Cat(column[row] if row < len(column) else 0 for column in columns) for row in (0, 1))
    total = register(width, "sum")
    m.d.sync += total.eq(next(rows) + next(rows))
    return total


def _layer(columns: list[Value]) -> list[Value]:
    """Each column holds bits of one weight. Only the last layer has half adders."""
    last = all(len(column) <= 3 for column in columns)
    fewer, carries = [], Cat()
    for column in columns:
        count = len(column) // 3
        if count:
            a, b, c = (column[third * count :][:count] for third in range(3))
            kept, carried = Cat(column[3 * count :], a ^ b ^ c), a & b | c & (a | b)
        elif last and len(column) + len(carries) > 2:
            kept, carried = column.xor(), column.all()
        else:
            kept, carried = column, Cat()
        fewer.append(Cat(kept, carries))
        carries = carried
    return fewer
