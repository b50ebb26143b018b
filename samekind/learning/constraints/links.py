"""Answers as "same" and "different" links between nodes.

A node is an item's key, a group's name, or a stand-in that has no item. A label is a "same" link
to a name.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from samekind.data.labels import fold
from samekind.kinds import MERGE, MOVE
from samekind.questions import Answer, is_name, name_node

EDIT_WEIGHT = 50
"""The weight of an owner's edit, in answers."""


class Link(NamedTuple):
    subject: str
    partner: str
    sign: int
    """Positive for "same"."""
    question: str
    labeler: str
    position: int
    founds: bool = False

    def renamed(self, names: Mapping[str, str]) -> "Link":
        subject, partner = self.subject, self.partner
        return self._replace(
            subject=names.get(subject, subject), partner=names.get(partner, partner)
        )


def stand_in(key: str, position: int) -> str:
    return f"{key}~{position}"


def origin(node: str) -> str:
    """The item that a stand-in has taken the place of."""
    return node if is_name(node) else node.partition("~")[0]


def rule_node(question: str, name: str) -> str:
    """The stand-in for those of a rule's items that are in a group. It follows merges."""
    return f"~{question}~{fold(name)}"


def links_of(answer: Answer, position: int) -> list[Link]:
    """The links of a labeler's answer."""
    planned = answer.question
    verdicts = answer.comparisons()
    for name, share in answer.shares().items():
        if share:
            verdicts.append((rule_node(planned.id, name), name_node(name), True))
    verdicts += [(key, name_node(name), True) for key, name in answer.labels()]
    return [
        Link(a, b, 1 if same else -1, planned.id, answer.labeler, position, a in planned.founders)
        for a, b, same in verdicts
    ]


class Edit(NamedTuple):
    """What an owner's edit, or a flag, does to the links.

    An item that is moved or flagged leaves a stand-in behind, which keeps its earlier links: the
    items that joined a group through it stay together, and do not follow it.
    """

    renamed: dict[str, str]
    united: frozenset[str]
    """The nodes between which earlier "different" links no longer count."""
    links: list[Link]

    @classmethod
    def of(cls, answer: Answer, position: int) -> "Edit":
        planned = answer.question
        renamed = {key: stand_in(key, position) for key in planned.keys}
        source, target = (renamed.get(node, node) for node in (planned.source, planned.target))
        added: list[tuple[str, str, int]] = []
        if planned.behavior is MOVE:
            target = target or stand_in("", position)
            added = [(key, target, EDIT_WEIGHT) for key in planned.keys]
            added += [(target, source, -EDIT_WEIGHT)] if source else []
        elif planned.behavior is MERGE and is_name(source) and is_name(target):
            renamed = {source: target}
        elif planned.behavior is MERGE:
            subject, partner = (target, source) if is_name(source) else (source, target)
            added = [(subject, partner, EDIT_WEIGHT)]
        united = frozenset((*planned.united, source, target) if planned.united else ())
        return cls(
            renamed, united, [Link(*each, planned.id, answer.labeler, position) for each in added]
        )

    def nodes(self) -> list[str]:
        """Those whose earlier links it may change."""
        return [*self.renamed, *self.united]

    def applied(self, earlier: Iterable[Link]) -> list[Link]:
        """What becomes of these links, and the edit's own."""
        kept = (
            link
            for link in earlier
            if link.sign > 0 or not self.united.issuperset((link.subject, link.partner))
        )
        return [*(link.renamed(self.renamed) for link in kept), *self.links]


def all_links(answers: Iterable[tuple[int, Answer]]) -> set[Link]:
    """The links that are left of answers and edits, which are given in order."""
    by_node: dict[str, set[Link]] = defaultdict(set)
    for position, answer in answers:
        if answer.question.is_edit:
            edit = Edit.of(answer, position)
            earlier = {link for node in edit.nodes() for link in by_node[node]}
            for link in earlier:
                by_node[link.subject].discard(link)
                by_node[link.partner].discard(link)
            added = edit.applied(earlier)
        else:
            added = links_of(answer, position)
        for link in added:
            by_node[link.subject].add(link)
            by_node[link.partner].add(link)
    return set().union(*by_node.values())
