"""Nets as Verilog expressions. Each has its exact width, so Verilog never has to extend one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby, pairwise
from typing import Any

from artchip.hw.verilog.netlist import ONE, ZERO, Assignment, Netlist, Nets, Wire, clipped, nir

BREAK = "\v"  # a space, where a long line is best broken
_NOUNS = {"+": "sum", "-": "difference", "*": "product", "?": "choice", "{": "bits"}
_PARALLEL_ARMS = 4


@dataclass(eq=False)
class Term:
    """An expression: text, wires and other terms in sequence, joined by `operator`.

    A term that is `alone` needs a wire, because it is indexed or its context would change it.
    """

    width: int
    operator: str
    parts: Sequence["str | Wire | Term"]
    alone: bool = False
    constant: int | None = None

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.operator, "test" if self.width == 1 else "value")

    def needs_brackets(self, part: "Term") -> bool:
        if self.operator in ("", "{") or part.operator in ("", "{"):
            return False
        return self.operator in ("~", "unary") if part.operator == "~" else not self.continues(part)

    def continues(self, part: "Term") -> bool:
        """Whether `part` is the rest of one chain, as in a & b & c."""
        chained = self.parts[-1] if self.operator == "?" else self.parts[0]
        same = part.operator == self.operator and self.operator in ("?", "&", "|", "^", "+")
        return same and part is chained


@dataclass
class Branch:
    """Takes the first arm whose test is high. `subject` is what a `case` could switch on."""

    arms: list[tuple[Any, list[Any]]]
    subject: Nets | None


def constant(value: int, width: int, wire: Wire | None = None) -> Term:
    """A literal, with what it means on `wire`."""
    text = f"{width}'d{value}" if value < 1 << 16 else f"{width}'h{value:x}"
    meaning = wire.meanings.get(value) if wire and wire.width == width else None
    return Term(width, "", [f"{text} /* {meaning} */" if meaning else text], constant=value)


def bit_range(low: int, high: int, width: int) -> str:
    return "" if high - low == width else f"[{low}]" if high - low == 1 else f"[{high - 1}:{low}]"


def binary(operator: str, left: Term, right: Term, width: int | None = None) -> Term:
    if operator in ("==", "!=") and None not in (left.constant, right.constant):
        return constant(int((left.constant == right.constant) == (operator == "==")), 1)
    if operator in ("&", "|"):
        ones = (1 << left.width) - 1
        for known, other in (left, right), (right, left):
            if known.constant in (0, ones):
                return other if (known.constant == ones) == (operator == "&") else known
    gap = BREAK if operator in ("&", "|", "^", "+") else " "
    return Term(width or left.width, operator, [left, f"{gap}{operator} ", right])


def inverted(term: Term) -> Term:
    if term.constant is not None:
        return constant(term.constant ^ (1 << term.width) - 1, term.width)
    return Term(term.width, "~", ["~", term])


def _either(terms: Sequence[Term]) -> Term:
    gaps = [part for term in terms for part in (f"{BREAK}| ", term)]
    return Term(terms[0].width, "|", gaps[1:]) if len(terms) > 1 else terms[0]


def _joined(terms: Sequence[Term]) -> Term:
    """Concatenate, with the first term in the lowest bits."""
    parts = [part for term in reversed(terms) for part in (f",{BREAK}", term)]
    whole = Term(sum(term.width for term in terms), "{", ["{", *parts[1:], "}"])
    return whole if len(terms) > 1 else terms[0]


def _repeated(bit: Term, count: int) -> Term:
    return Term(count, "{", [f"{{{count}{{", bit, "}}"]) if count > 1 else bit


def _chosen(test: Term, high: Term, low: Term) -> Term:
    if test.constant is not None or high is low:
        return high if test.constant else low
    if high.width == 1 and low.constant == 0:
        return binary("&", test, high)
    return Term(high.width, "?", [test, f"{BREAK}? ", high, f"{BREAK}: ", low])


def _signed(term: Term) -> Term:
    return Term(term.width, "", ["$signed(", term, ")"])


def _sliced(term: Term, low: int, high: int) -> Term:
    if high - low == term.width:
        return term
    if term.constant is not None:
        return constant(term.constant >> low & (1 << high - low) - 1, high - low)
    term.alone = True
    return Term(high - low, "", [term, bit_range(low, high, term.width)])


def _significant(nets: Nets, signed: bool = False) -> int:
    """The width of a number without its zero or sign extension."""
    width = len(nets)
    while width > 1 and nets[width - 1] == (nets[width - 2] if signed else ZERO):
        width -= 1
    return width


class Expressions:
    """Builds one module's terms. What Amaranth computes once is one term, however often used."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self._cells = netlist, netlist.cells
        self._terms: dict[tuple[int, int, int], Term] = {}

    def of(self, nets: Nets, wire: Wire | None = None) -> Term:
        """The value of `nets`, which is to be compared with or given to `wire`. No nets are 0."""
        nets = [self._netlist.resolve(net) for net in nets]
        return _joined(list(self._runs(nets or [ZERO], wire)))

    def _runs(self, nets: Nets, wire: Wire | None) -> Iterator[Term]:
        places, start = self._netlist.places, 0
        while start < len(nets):
            first, end = nets[start], start + 1
            if first.is_const:
                while end < len(nets) and nets[end].is_const:
                    end += 1
                value = sum(int(net) << bit for bit, net in enumerate(nets[start:end]))
                yield constant(value, end - start, wire)
            elif end < len(nets) and nets[end] == first:
                while end < len(nets) and nets[end] == first:
                    end += 1
                yield _repeated(self.of([first]), end - start)
            else:
                source, low = places.get(first) or (None, first.bit)
                limit = min(len(nets), start + source.width - low) if source else len(nets)
                while end < limit and nets[end] == nets[end - 1] + 1:
                    end += 1
                high = low + end - start
                if source:
                    yield Term(high - low, "", [source, bit_range(low, high, source.width)])
                else:
                    yield self._output(first.cell, low, high)
            start = end

    def _output(self, index: int, low: int, high: int) -> Term:
        if (index, low, high) not in self._terms:
            self._terms[index, low, high] = self._compute(index, low, high)
        return self._terms[index, low, high]

    def _compute(self, index: int, low: int, high: int) -> Term:
        cell = self._cells[index]
        if isinstance(cell, nir.Matches):
            tests = [self._matches(cell.value, pattern) for pattern in cell.patterns]
            return _either(tests or [constant(0, 1)])
        if isinstance(cell, nir.AssignmentList):
            default = Assignment(ONE, 0, cell.default[low:high])
            return self.assigned([default, *clipped(cell.assignments, low, high)], high - low)
        if isinstance(cell, nir.Part):
            return _sliced(self._part(index, cell), low, high)
        if not isinstance(cell, nir.Operator):
            raise NotImplementedError(f"{type(cell).__name__} needs Amaranth's own back end")

        if cell.operator == "m":
            test, *sides = cell.inputs
            return _chosen(self.of(test), *(self.of(side[low:high]) for side in sides))
        if cell.operator in ("~", "&", "|", "^"):
            a, *b = (self.of(operand[low:high]) for operand in cell.inputs)
            return binary(cell.operator, a, b[0]) if b else inverted(a)
        narrows = cell.operator in ("+", "-", "*")
        width = self._netlist.bits_used[index] if narrows else cell.width
        if (low, high) != (0, width):
            return _sliced(self._output(index, 0, width), low, high)
        operands = [operand[:width] if narrows else operand for operand in cell.inputs]
        if len(operands) == 1:
            return self._unary(cell.operator, *operands)
        return self._arithmetic(cell.operator, operands[0], operands[1], width)

    def _unary(self, operator: str, operand: Nets) -> Term:
        term = self.of(operand)
        if operator == "-":
            return Term(term.width, "unary", ["-", term])
        if len(operand) < 2:
            return term if operand else constant(int(operator == "r&"), 1)
        return Term(1, "unary", ["|" if operator == "b" else operator[1], term])

    def _arithmetic(self, operator: str, a: Nets, b: Nets, width: int) -> Term:
        signed, operator = operator.startswith("s"), operator.lstrip("su")
        if operator == "*":
            # Synthesis sizes a multiplier by its operands, so they lose their extension.
            signed = sum(_significant(x, True) - _significant(x) for x in (a, b)) < 0
            a, b = (x[: _significant(x, signed)] for x in (a, b))
        elif operator in ("==", "!=", "<", "<=", ">", ">="):
            bits = max(_significant(a, signed), _significant(b, signed))
            a, b = a[:bits], b[:bits]
        elif operator in ("//", "%"):
            raise NotImplementedError("division needs Amaranth's own back end")
        left, right = self.of(a), self.of(b, self._netlist.whole(a) if width == 1 else None)
        if operator == "*":  # braces keep the product's width from reaching into its operands
            left, right = (
                Term(x.width, "{", ["{", x, "}"]) if x.operator else x for x in (left, right)
            )
        if signed and operator == ">>":
            term = binary(">>>", _signed(left), right)
        else:
            left, right = (_signed(x) if signed else x for x in (left, right))
            term = binary(operator, left, right, width)
        term.alone = term.operator in ("*", ">>>")
        return term

    def _matches(self, nets: Nets, pattern: str) -> Term:
        cared = [(net, bit) for net, bit in zip(nets, pattern[::-1], strict=True) if bit != "-"]
        if not cared:
            return constant(1, 1)
        nets, value = [net for net, _ in cared], int("".join(bit for _, bit in cared)[::-1], 2)
        if len(nets) == 1:
            return self.of(nets) if value else inverted(self.of(nets))
        return binary("==", self.of(nets), constant(value, len(nets), self._netlist.whole(nets)), 1)

    def _part(self, index: int, cell: Any) -> Term:
        """A shift. Words are spread out to a power of two, so that the offset needs no product."""
        fill = cell.value[-1] if cell.value_signed else ZERO
        nets, offset = list(cell.value), list(cell.offset)
        if cell.stride > 1:
            zeros = (cell.width - 1).bit_length()
            words = [nets[at : at + cell.width] for at in range(0, len(nets), cell.stride)]
            nets = [net for word in words for net in word + [fill] * ((1 << zeros) - len(word))]
            offset = [ZERO] * zeros + offset
        nets += [fill] * (cell.width - len(nets))
        shift = "s>>" if cell.value_signed else "u>>"
        key = index, 0, -1
        if key not in self._terms:
            self._terms[key] = self._arithmetic(shift, nets, offset, len(nets))
        return self._terms[key]

    def nested(self, statements: Sequence[tuple[Any, Any]]) -> list[Any]:
        """Statements, each paired with its condition, as a list of them and of `Branch`es."""
        return self._nest([(self._path(condition), item) for condition, item in statements])

    def _path(self, condition: Any) -> list[Any]:
        """The arms that enclose a statement, outermost first."""
        return [] if condition == ONE else [*self._path(self._cells[condition.cell].en), condition]

    def _nest(self, statements: list[tuple[list[Any], Any]]) -> list[Any]:
        body: list[Any] = []
        for index, group in groupby(statements, lambda each: each[0][0].cell if each[0] else None):
            if index is None:
                body += [item for _, item in group]
                continue
            tests = self._cells[index].inputs
            arms: list[list[Any]] = [[] for _ in tests]
            for (arm, *path), item in group:
                arms[arm.bit].append((path, item))
            reached = tests.index(ONE) + 1 if ONE in tests else len(tests)
            pairs = list(zip(tests, map(self._nest, arms), strict=True))[:reached]
            subject = self._subject([test for test, _ in pairs if test != ONE])
            # An empty arm matters only where it keeps a later one from being taken.
            if subject and not (pairs[-1][0] == ONE and pairs[-1][1]):
                pairs = [pair for pair in pairs if pair[1]]
            while pairs and not pairs[-1][1]:
                pairs.pop()
            body += [Branch(pairs, subject)] if pairs else []
        return body

    def _subject(self, tests: Sequence[Any]) -> Nets | None:
        """The value that the tests compare with constants, if those all differ."""
        patterns = [pattern for test in tests for pattern in self._cells[test.cell].patterns]
        plain = "-" not in "".join(patterns) and len(set(patterns)) == len(patterns) > 1
        whole = all(self._cells[test.cell].patterns for test in tests)
        return self._cells[tests[0].cell].value if plain and whole else None

    def labels(self, test: Any) -> list[Term]:
        """The constants of one arm of a `case`."""
        cell = self._cells[test.cell]
        wire = self._netlist.whole(cell.value)
        return [constant(int(pattern, 2), len(pattern), wire) for pattern in cell.patterns]

    def assigned(self, assignments: list[Assignment], width: int, wire: Wire | None = None) -> Term:
        """What combinational assignments leave. It is one expression, so it holds at time zero."""
        edges = {
            edge for each in assignments for edge in (each.start, each.start + len(each.value))
        }
        pieces = []
        for low, high in pairwise(sorted(edges | {0, width})):
            statements = [
                (each.condition, self.of(each.value[low - each.start : high - each.start], wire))
                for each in assignments
                if each.start <= low < each.start + len(each.value)
            ]
            init = wire.init >> low & (1 << high - low) - 1 if wire else 0
            pieces.append(self._fold(self.nested(statements), constant(init, high - low, wire)))
        return _joined(pieces)

    def _fold(self, body: list[Any], value: Term) -> Term:
        for item in body:
            value = self._select(item, value) if isinstance(item, Branch) else item
        return value

    def _select(self, branch: Branch, earlier: Term) -> Term:
        arms = [(self.of([test]), self._fold(body, earlier)) for test, body in branch.arms]
        otherwise = arms.pop()[1] if branch.arms[-1][0] == ONE else earlier
        if not branch.subject or len(arms) < _PARALLEL_ARMS:
            return reduce(
                lambda rest, arm: _chosen(arm[0], arm[1], rest), reversed(arms), otherwise
            )
        # A chain of ?: would be built with a priority that a `case` does not need.
        if otherwise.constant != 0 and len(arms) < 1 << len(branch.subject):
            arms.append((inverted(_either([test for test, _ in arms])), otherwise))
        return _either([binary("&", _repeated(test, term.width), term) for test, term in arms])
