from tracegrade import formatting


def test_rounding_never_makes_a_score_perfect_or_nil():
    assert [formatting.format_score(v) for v in (1, 0.99996, 0.00004, 0.5, -0.0, None)] == [
        "1.000", "0.99996", "0.00004", "0.500", "0.000", "unknown",
    ]  # fmt: skip
    assert [formatting.format_percent(v) for v in (1, 0.9999, 0.0001, 0.25, 0)] == [
        "100%",
        "99.99%",
        "0.01%",
        "25%",
        "0%",
    ]


def test_units():
    assert [formatting.format_duration(v) for v in (12.34, 1500, 180_000)] == ["12.3 ms", "1.5 s", "3 min"]
    assert [formatting.format_cost(v) for v in (0, 0.00123, 1234.5, -0.02)] == [
        "$0.00",
        "$0.00123",
        "$1,234.50",
        "-$0.02",
    ]
    assert [formatting.format_number(v) for v in (99.96, 10, 12345.6)] == ["100", "10", "12,346"]
    assert formatting.format_interval("Builtin.Correctness", -0.1, 0.2, signed=True) == "-0.100 to +0.200"


def test_more_digits_and_fewer():
    assert [formatting.format_number(v, 6) for v in (2e6, 1234.5, 0.00001)] == ["2,000,000", "1,234.5", "0.00001"]
    assert [formatting.format_percent(v, 0) for v in (1 / 3, 0.998, 0.001)] == ["33%", "99.8%", "0.1%"]
