"""A run's reconstructed tables, in a form that compares equal whatever the order of rows."""

RECONSTRUCTED = ("sessions", "turns", "model_calls", "tool_calls", "agents", "evaluation_results", "spans")


def contents_of(run, names=RECONSTRUCTED):
    with run.connect() as db:
        return {name: sorted(map(repr, db.execute(f"select * exclude (run) from {name}").fetchall())) for name in names}
