import itertools

import pytest

from tracegrade.progress import SILENT
from tracegrade.reconstruct import load
from tracegrade.settings import load_settings
from tracegrade.store import Store


@pytest.fixture(scope="session")
def load_run(tmp_path_factory):
    """Load sources into a run, without scores or reports. Each gets a new store unless it names one."""
    names = (f"run-{number}" for number in itertools.count())

    def load_run(*sources, **options):
        options.setdefault("store", tmp_path_factory.mktemp("store"))
        settings = load_settings(options)
        with Store(settings.store).drafting(next(names)) as draft:
            load(draft, [str(source) for source in sources], settings, SILENT)
            return draft.commit()

    return load_run
