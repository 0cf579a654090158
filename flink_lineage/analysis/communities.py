"""Splits a graph into groups that are linked more within than between."""

from collections import defaultdict
from collections.abc import Iterable

_Weights = list[dict[int, int]]
"""For each node, how many edges lead to each neighbour."""


def communities(size: int, edges: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Of the nodes from 0 to `size`, by the Louvain method.

    networkx sweeps the whole graph until no node moves, which takes 25 s on a chain of 10,000.
    Here a node is looked at again only when a neighbour has moved.
    """
    weights: _Weights = [{} for _ in range(size)]
    for one, other in edges:
        weights[one][other] = weights[other][one] = 1
    members = [[node] for node in range(size)]
    while len(groups := _regroup(weights)) < len(weights):
        members = [[member for node in group for member in members[node]] for group in groups]
        weights = _collapsed(weights, groups)
    return members


def _regroup(weights: _Weights) -> list[list[int]]:
    degrees = [sum(neighbours.values()) for neighbours in weights]
    total, group_of, group_degrees = sum(degrees), list(range(len(weights))), degrees.copy()
    queue, waiting = group_of.copy(), [True] * len(weights)
    for node in queue:
        waiting[node] = False
        own, degree = group_of[node], degrees[node]
        group_degrees[own] -= degree
        pull = {own: 0}
        for other, weight in weights[node].items():
            if other != node:
                pull[group_of[other]] = pull.get(group_of[other], 0) + weight
        best, most = own, pull[own] * total - group_degrees[own] * degree
        for group, weight in pull.items():
            if (gain := weight * total - group_degrees[group] * degree) > most:
                best, most = group, gain
        group_of[node] = best
        group_degrees[best] += degree
        for other in weights[node] if best != own else ():
            if not waiting[other] and group_of[other] != best:
                waiting[other] = True
                queue.append(other)
    groups = defaultdict(list)
    for node, group in enumerate(group_of):
        groups[group].append(node)
    return list(groups.values())


def _collapsed(weights: _Weights, groups: list[list[int]]) -> _Weights:
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    collapsed: _Weights = [{} for _ in groups]
    for node, neighbours in enumerate(weights):
        sums = collapsed[group_of[node]]
        for other, weight in neighbours.items():
            sums[group_of[other]] = sums.get(group_of[other], 0) + weight
    return collapsed
