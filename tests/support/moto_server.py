"""moto's mock of AWS as a server on loopback, so that tests use real SDK clients.

@pytest.fixture(scope="module")
def aws():
    with moto_server() as endpoint:
        yield endpoint
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock


@contextmanager
def moto_server() -> Iterator[str]:
    """Serve an empty account, and point AWS_ENDPOINT_URL at it."""
    from moto.core.base_backend import BackendDict
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    try:
        with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=endpoint):
            yield endpoint
    finally:
        server.stop()
        BackendDict.reset()  # The state is the process's, not the server's.
