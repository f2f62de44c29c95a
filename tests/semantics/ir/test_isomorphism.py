from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st
from nets import Vertex

from ainet_semantics.ir.isomorphism import canonical_key

ARITY = {"root": 2, "a": 2, "b": 2, "c": 1, "d": 3}


def key(labels, wires, counted=None):
    cells = {
        name: Vertex(label, [(name, port) for port in range(ARITY[label])]) for name, label in labels.items()
    }

    def label(cell):
        if counted is not None:
            counted.append(1)
        return cell.label

    return canonical_key(cells, wires, 0, label)


def wired(ends):
    return {
        one: other for pair in zip(ends[::2], ends[1::2], strict=True) for one, other in (pair, pair[::-1])
    }


def renamed(labels, wires, names):
    moved = {(names[one], i): (names[other], j) for (one, i), (other, j) in wires.items()}
    return dict(sorted((names[name], label) for name, label in labels.items())), moved


def isomorphic_by_brute_force(one, other):
    return any(renamed(*one, [0, *names]) == other for names in permutations(range(1, len(one[0]))))


@st.composite
def wirings(draw, labels):
    ends = [(name, port) for name, label in labels.items() for port in range(ARITY[label])]
    # Leaving the root wired to itself makes every other component an island.
    kept = draw(st.sampled_from([0, 2]))
    return labels, wired(ends[:kept] + draw(st.permutations(ends[kept:])))


def labellings(most):
    lists = st.lists(st.sampled_from("aaabcd"), max_size=most).filter(
        lambda some: sum(map(ARITY.get, some)) % 2 == 0
    )
    return lists.map(lambda some: dict(enumerate(["root", *some])))


@given(labellings(14).flatmap(wirings), st.randoms(use_true_random=False))
def test_isomorphic_graphs_get_equal_keys(graph, random):
    names = random.sample(range(1, len(graph[0])), len(graph[0]) - 1)
    assert key(*graph) == key(*renamed(*graph, [0, *names]))


@given(labellings(5).flatmap(lambda labels: st.lists(wirings(labels), min_size=4, max_size=4)))
def test_keys_are_equal_only_for_isomorphic_graphs(graphs):
    for one, other in permutations(graphs, 2):
        assert (key(*one) == key(*other)) == isomorphic_by_brute_force(one, other)


def ring(labels):
    ends = [(0, 0), (0, 1)]
    for name in range(1, len(labels) + 1):
        ends += [(name, 0), (name % len(labels) + 1, 1)]
    return dict(enumerate(["root", *labels])), wired(ends)


@given(st.text("ab", min_size=1, max_size=7), st.integers(1, 6), st.randoms(use_true_random=False))
def test_symmetric_rings_get_one_key_however_they_are_numbered(period, turns, random):
    graph = ring(period * turns)
    names = random.sample(range(1, len(graph[0])), len(graph[0]) - 1)
    assert key(*graph) == key(*renamed(*graph, [0, *names]))


def test_one_ring_differs_from_two_of_half_the_size():
    labels, _ = ring("aaaa")
    two = wired([(0, 0), (0, 1), (1, 0), (2, 1), (2, 0), (1, 1), (3, 0), (4, 1), (4, 0), (3, 1)])
    assert key(*ring("aaaa")) != key(labels, two)


def test_long_rings_are_not_walked_from_every_cell():
    for labels in ("a" * 4096, "ab" * 2048, "a" * 2048 + "b" * 2048):
        visits = []
        key(*ring(labels), visits)
        assert len(visits) < 40 * len(labels)
