"""How far a watch has come."""

from datetime import datetime
from pathlib import Path

import orjson

from tracegrade.errors import UsageError
from tracegrade.report.folders import replacing


class Watermark:
    """Every session that ended before `moment` has been dealt with."""

    def __init__(self, path: Path, followed: list[str], first: datetime, has_runs: bool) -> None:
        self._path, self._followed = path, followed
        saved = orjson.loads(path.read_bytes()) if path.exists() else None
        # A start that came to nothing, as with a misspelt source, binds no later one.
        if saved is None or (saved["follows"] != followed and saved["is_first"] and not has_runs):
            self.move(first, is_first=True)
            return
        self.moment = datetime.fromisoformat(saved["watermark"])
        if saved["follows"] != followed:
            raise UsageError(
                f"the watch {path.parent.name!r} follows {', '.join(saved['follows'])}. For anything else choose "
                f"another --name, with --since {self.moment:%FT%TZ} to go on from where this one is."
            )

    def move(self, moment: datetime, *, is_first: bool = False) -> None:
        with replacing(self._path) as file:
            file.write_bytes(orjson.dumps({"watermark": moment, "follows": self._followed, "is_first": is_first}))
        self.moment = moment
