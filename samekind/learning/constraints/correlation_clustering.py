"""Split items into the sets that best agree with weighted "same" and "different" links."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

TIE = 0.25
"""Net weights closer than this are a tie. An ordinary answer weighs 1."""
_OVERTURNING, _MOST_REFUSED = 2.5, 0.25
"""Two sets merge over their refusals if the other answers favor it by this net weight, and no
larger share of their items was refused than errors could explain."""

Link = tuple[str, str, float]


def partition(
    nodes: Sequence[str],
    links: Sequence[Link],
    refusals: Sequence[Link],
    is_name: Callable[[str], bool],
) -> list[list[str]]:
    """Correlation clustering by local search. `links` are oldest first; two names never join.

    Uncontested links are joined first, then single items move, and only then do whole sets merge.
    In that order one item with mixed answers changes sides instead of fusing the two sides.
    Last, sets merge that only `refusals`, which are some of `links`, keep apart.
    """
    net: dict[str, dict[str, float]] = {node: defaultdict(float) for node in nodes}
    pairs: dict[tuple[str, str], None] = {}
    for a, b, weight in links:
        net[a][b] += weight
        net[b][a] += weight
        pairs[min(a, b), max(a, b)] = None
    side = {node: index for index, node in enumerate(nodes)}
    members = {index: {node} for node, index in side.items()}
    named = {index for node, index in side.items() if is_name(node)}

    def move(moving: list[str], target: int) -> None:
        for node in moving:
            members[side[node]].remove(node)
            members.setdefault(target, set()).add(node)
            side[node] = target

    def join(a: str, b: str, allowed: Callable[[list[float]], bool]) -> bool:
        small, large = sorted((side[a], side[b]), key=lambda index: len(members[index]))
        if small == large or {small, large} <= named:
            return False
        across = [w for x in members[small] for y, w in net[x].items() if side[y] == large]
        if not allowed(across):
            return False
        move(list(members[small]), large)
        if small in named:
            named.add(large)
        return True

    agreeing = sorted((p for p in pairs if net[p[0]][p[1]] > TIE), key=lambda p: -net[p[0]][p[1]])
    for a, b in agreeing:
        join(a, b, lambda across: min(across) > TIE)

    def settle() -> None:
        changed = True
        while changed:
            changed = False
            for node in nodes:
                if is_name(node):
                    continue
                pulls = pulls_on(net[node], side)
                staying = pulls.pop(side[node], 0.0)
                pulls[len(members)] = 0.0  # A side of its own.
                best = max(pulls, key=pulls.__getitem__)
                if pulls[best] > staying + TIE:
                    move([node], best)
                    changed = True
            for a, b in agreeing:
                changed |= join(a, b, lambda across: sum(across) > TIE)

    def join_over_refusals(a: str, b: str) -> bool:
        if len(both := {side[a], side[b]}) == 1:
            return False
        refused = -sum(weight for x, y, weight in refusals if {side[x], side[y]} == both)
        excused = min(refused, _MOST_REFUSED * sum(len(members[index]) for index in both))
        return join(a, b, lambda across: sum(across) + excused > _OVERTURNING)

    settle()
    if sum(join_over_refusals(a, b) for a, b in agreeing):
        settle()
    parts = defaultdict(list)
    for node in nodes:
        parts[side[node]].append(node)
    return list(parts.values())


def pulls_on(weights: Mapping[str, float], side: Mapping[str, int]) -> dict[int, float]:
    """The net weight with which each side draws one item."""
    pulls: dict[int, float] = defaultdict(float)
    for other, weight in weights.items():
        pulls[side[other]] += weight
    return pulls
