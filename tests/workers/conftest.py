import secrets
import tempfile

import pytest


class LocalCluster:
    """A head that does no work, and worker nodes of one core each, all on loopback."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.address = cluster.address
        self.nodes = {}

    def grow_to(self, count):
        while len(self.nodes) < count:
            node = self._cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1")
            self.nodes[node.node_id] = node

    def kill(self, node_id):
        self._cluster.remove_node(self.nodes.pop(node_id), allow_graceful=False)


@pytest.fixture(scope="module")
def ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # On any system, this makes Ray use loopback and not look for the machine's own address.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray saves one in the home folder
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")  # or a busy machine kills workers
        patch.delenv("RAY_ADDRESS", raising=False)
        ray = pytest.importorskip("ray")
        # Even with the dashboard and statistics off, this process asks cloud metadata servers.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        # A short name, since it will hold sockets.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            patch.setenv("RAY_TMPDIR", folder)
            yield ray


@pytest.fixture(scope="module")
def cluster(ray):
    from ray.cluster_utils import Cluster

    started = Cluster()
    try:
        started.add_node(
            num_cpus=0,
            node_ip_address="127.0.0.1",
            include_dashboard=False,
            no_monitor=True,
            _system_config={"health_check_initial_delay_ms": 0, "health_check_period_ms": 500},
        )
        yield LocalCluster(started)
    finally:
        started.shutdown()
