"""Random uses of control flow, sequences and optionals."""

from graph import Graph, recipe


@recipe("If", first=13)
def branch(g: Graph, op: str) -> None:
    other = g.pick("Neg(x)", "Concat<axis = 0>(x, x)")
    lines = f"y = If(c) <then_branch = t () => (a) {{ a = Relu(x) }}, else_branch = e () => (b) {{ b = {other} }}>"
    g.text(lines, "y", x=g.operand(1), c=g.given(bool(g.flip())))


@recipe("Loop", first=13)
def loop(g: Graph, op: str) -> None:
    proceed = g.pick("Identity(go)", "Less(i, stop)")
    carried, row = g.pick(("Tanh(s)", "Neg(s)"), ("Concat<axis = 0>(s, x)", "Add(i, i)"))
    trips = g.between(1, 5) if "Concat" in carried else g.pick(1, 3, 70)
    lines = f"""last, rows = Loop(n, c, x) <body = b (int64 i, bool go, s) => (more, t, row) {{
        more = {proceed}  t = {carried}  row = {row} }}>"""
    g.text(lines, "last", "rows", x=g.floats(*g.shape(1, 2)), n=g.given(trips), c=g.given(True), stop=g.given(g.pick(2, 66)))


@recipe("Scan", first=9)
def scan(g: Graph, op: str) -> None:
    axis = g.flip()
    lines = f"""last, rows = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [{axis}], scan_output_axes = [{g.flip()}],
        scan_input_directions = [{g.flip()}], scan_output_directions = [{g.flip()}],
        body = b (float[3] a, float[3] r) => (float[3] t, float[3] u) {{ t = Add(a, r)  u = Tanh(t) }}>"""
    g.text(lines, "last", "rows", s=g.floats(3), x=g.floats(*[g.between(1, 4), 3][:: 1 - 2 * axis]))


@recipe("Scan", first=8, last=8)
def scan_batch(g: Graph, op: str) -> None:
    lines = f"""last, rows = Scan({g.pick('""', "n")}, s, x) <num_scan_inputs = 1, directions = [0],
        body = b (float[3] a, float[3] r) => (float[3] t, float[3] u) {{ t = Add(a, r)  u = Tanh(t) }}>"""
    g.text(lines, "last", "rows", n=g.integers([2], 1, 4), s=g.floats(2, 3), x=g.floats(2, 4, 3))


@recipe("SplitToSequence SequenceAt SequenceInsert SequenceErase SequenceLength ConcatFromSequence", first=13)
def sequence(g: Graph, op: str) -> None:
    x, axis = g.floats(5, 5), g.axis(2)
    split = g.pick("x", "x, width", "x, lengths")
    lines = f"""parts = SplitToSequence<axis = {axis}>({split})
        more = SequenceInsert(parts, x{g.pick("", ", i")})
        fewer = SequenceErase(more{g.pick("", ", j")})
        item = SequenceAt(fewer, i)  count = SequenceLength(more)
        whole = ConcatFromSequence<axis = {axis}>(fewer)"""
    places = {"i": g.given(g.between(-2, 2)), "j": g.given(g.between(-2, 2))}
    g.text(lines, "item", "count", "whole", x=x, width=g.given(2), lengths=g.input([1, 3, 1]), **places)


@recipe("SequenceEmpty", first=13)
def growing(g: Graph, op: str) -> None:
    item, stack = g.pick(("Add(x, x)", g.flip()), ("Tile(x, counts)", 0))
    lines = f"""none = SequenceEmpty()
        all = Loop(n, "", none) <body = b (int64 i, bool go, s) => (more, t) {{
            more = Identity(go)  counts = Add(i, one)  item = {item}  t = SequenceInsert(s, item) }}>
        whole = ConcatFromSequence<axis = 0, new_axis = {stack}>(all)"""
    g.text(lines, "whole", x=g.floats(2), n=g.given(g.between(1, 4)), one=g.constant([1]))


@recipe("SequenceMap SequenceConstruct", first=17)
def mapped(g: Graph, op: str) -> None:
    parts = "SequenceConstruct(x, x)" if op == "SequenceConstruct" else "SplitToSequence(x)"
    lines = f"""parts = {parts}
        sums = SequenceMap(parts, y) <body = b (float[?, ?] p, float[?] q) => (float[?, ?] r) {{ r = Add(p, q) }}>
        whole = ConcatFromSequence<axis = 1>(sums)"""
    g.text(lines, "whole", x=g.floats(3, 2), y=g.floats(2))


@recipe("Optional OptionalHasElement OptionalGetElement", first=16)
def optional(g: Graph, op: str) -> None:
    lines = """o = If(c) <then_branch = t () => (a) { a = Optional(x) }, else_branch = e () => (b) { b = Optional<type = float[2]>() }>
        has = OptionalHasElement(o)
        y = If(has) <then_branch = t () => (d) { d = OptionalGetElement(o) }, else_branch = e () => (f) { f = Neg(x) }>"""
    g.text(lines, "has", "y", x=g.floats(2), c=g.input(bool(g.flip())))
