"""The same steps as Ray tasks, on two nodes of a cluster on loopback."""

import signal
import threading
import time

import pytest

from support.recordings import ROWS
from support.tables import contents_of
from tracegrade.errors import UsageError
from tracegrade.reconstruct import slicing, staging
from tracegrade.reconstruct.engines import RayEngine

pytestmark = pytest.mark.slow
SOURCES = [row / "split" for row in ROWS]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    # Without this file in its home folder, Ray's head calls cloud metadata services, even with statistics off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for staying on loopback.
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="module")
def ray(environment):
    import ray
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1", logging_level="error")
    yield ray
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(autouse=True)
def many_tasks(monkeypatch):
    monkeypatch.setattr(staging, "SMALLEST_BATCH_BYTES", 100_000)
    monkeypatch.setattr(slicing, "SLICE_BYTES", 2_000_000)


@pytest.fixture(scope="module")
def local_tables(load_run):
    return contents_of(load_run(*SOURCES))


def test_two_nodes_give_the_same_tables(ray, load_run, local_tables):
    assert len(ray.nodes()) == RayEngine().workers == 2
    assert contents_of(load_run(*SOURCES, engine="ray")) == local_tables


@pytest.mark.parametrize("step", ["stage_batch", "build_slices"])
def test_a_killed_worker_changes_nothing(ray, load_run, local_tables, step):
    import psutil

    killed = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            for process in psutil.Process().children(recursive=True):
                if not killed and _title(process).startswith(f"ray::{step}"):
                    process.send_signal(signal.SIGKILL)
                    killed.append(process.pid)
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
    killer.start()
    tables = contents_of(load_run(*SOURCES, engine="ray"))
    assert killed
    assert tables == local_tables


def test_a_steps_own_error_keeps_its_kind(ray):
    def refuse(task):
        raise UsageError(f"cannot read {task}")

    with pytest.raises(UsageError, match=r"^cannot read this$"):
        list(RayEngine().each(refuse, ["this"]))


def _title(process):
    import psutil

    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""
