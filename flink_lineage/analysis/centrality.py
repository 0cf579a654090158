"""Betweenness: how many shortest paths between other nodes pass through each node."""

import random
from collections.abc import Sequence

_MOST_EDGES_FOLLOWED = 150_000


def betweenness(successors: Sequence[Sequence[int]]) -> tuple[list[float], bool]:
    """The score of each node, and whether it is estimated from the paths of a sample.

    This is Brandes's algorithm. networkx has it too, but with no bound on the work.
    """
    scores = [0.0] * len(successors)
    starts = [node for node, later in enumerate(successors) if later]
    random.Random(0).shuffle(starts)
    done = followed = 0
    while done < len(starts) and followed < _MOST_EDGES_FOLLOWED:
        followed += _add_paths_from(starts[done], successors, scores)
        done += 1
    if done == len(starts):
        return scores, False
    return [score * len(starts) / done for score in scores], True


def _add_paths_from(start: int, successors: Sequence[Sequence[int]], scores: list[float]) -> int:
    """Returns the number of edges that it followed."""
    distance, paths = {start: 0}, {start: 1}
    queue, shortest, followed = [start], [], 0
    for node in queue:
        onward = distance[node] + 1
        followed += len(successors[node])
        for later in successors[node]:
            if later not in distance:
                distance[later], paths[later] = onward, 0
                queue.append(later)
            if distance[later] == onward:
                paths[later] += paths[node]
                shortest.append((node, later))
    share = dict.fromkeys(queue, 0.0)
    for node, later in reversed(shortest):
        share[node] += paths[node] / paths[later] * (1 + share[later])
    for node in queue[1:]:
        scores[node] += share[node]
    return followed
