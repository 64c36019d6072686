"""How the nodes that are up are shared out. tests/cluster has the nodes that are not up yet."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_jobs.cluster.workers import Workers, choose_workers
from lsum_jobs.recipes.schema import Compute
from lsum_serve.capacity import Bundle, Capacity
from lsum_serve.placement import most_cpus

LAPTOP, GPU_NODE, HEAD = Bundle(8), Bundle(32, 4), Bundle(0)


def cluster_of(nodes, free=None, may_grow=False):
    return Capacity(list(map(str, range(len(nodes)))), nodes, free or nodes, may_grow)


@pytest.mark.parametrize(
    ("nodes", "compute", "groups", "expected"),
    [
        ([LAPTOP], {}, 1, Workers(1, 8, False)),
        ([LAPTOP], {"workers": 3}, 1, Workers(3, 2, False)),
        ([HEAD, LAPTOP, Bundle(4)], {}, 1, Workers(2, 4, False)),
        ([LAPTOP, GPU_NODE, GPU_NODE], {}, 1, Workers(8, 8, True)),
        ([GPU_NODE], {}, 1, Workers(1, 32, False)),
        ([LAPTOP], {}, 2, Workers(1, 4, False)),
        ([GPU_NODE], {}, 2, Workers(2, 8, True)),
        ([Bundle(2)], {"workers": 2}, 2, Workers(2, 1, False)),
    ],
)
def test_workers_default_to_what_the_cluster_has(nodes, compute, groups, expected):
    chosen = choose_workers(Compute(**compute), cluster_of(nodes), groups, gpu=expected.gpu)
    assert chosen == expected


def test_workers_take_what_is_free_and_otherwise_wait_for_a_whole_node():
    assert choose_workers(Compute(), cluster_of([LAPTOP], [Bundle(6)]), gpu=False).cpus == 6
    assert choose_workers(Compute(), cluster_of([LAPTOP], [Bundle(0)]), gpu=False).cpus == 8


@pytest.mark.parametrize(("may_grow", "count"), [(False, 8), (True, 5)])
def test_busy_gpus_are_waited_for_unless_an_autoscaler_has_added_others(may_grow, count):
    cluster = cluster_of([GPU_NODE, GPU_NODE], [Bundle(8, 1), GPU_NODE], may_grow)
    assert choose_workers(Compute(), cluster, gpu=True) == Workers(count, 8, True)


@given(
    st.lists(st.builds(Bundle, st.integers(0, 16), st.integers(0, 4)), min_size=1, max_size=5),
    st.builds(
        Compute,
        workers=st.none() | st.integers(1, 9),
        cpus_per_worker=st.none() | st.integers(1, 9),
    ),
    st.integers(1, 4),
    st.booleans(),
)
def test_workers_fit_and_are_refused_only_if_the_smallest_do_not(nodes, compute, groups, gpu):
    smallest = Workers(compute.workers or 1, compute.cpus_per_worker or 1, gpu)
    chosen = choose_workers(compute, cluster_of(nodes), groups, gpu=gpu)
    assert bool(chosen) == bool(smallest.fit_in(nodes))
    if chosen:
        assert chosen.fit_in(nodes)
        assert compute.workers in (None, chosen.count)
        assert compute.cpus_per_worker in (None, chosen.cpus)


@pytest.mark.parametrize(
    ("bundle", "node", "count"),
    [(Bundle(1, 0.4), Bundle(8, 2), 4), (Bundle(3), LAPTOP, 2), (Bundle(1, 1), LAPTOP, 0)],
)
def test_a_bundle_straddles_neither_nodes_nor_gpus(bundle, node, count):
    assert bundle.fit_in([node, node]) == 2 * count


@pytest.mark.parametrize(("cpus", "replicas", "each"), [(2, 1, 2), (2, 2, 1), (64, 1, 8)])
def test_replicas_share_a_small_machine_and_leave_most_of_a_large_one(cpus, replicas, each):
    assert most_cpus(0, replicas, cluster_of([Bundle(cpus)])) == each
