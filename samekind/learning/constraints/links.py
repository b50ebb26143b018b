"""Answers as "same" and "different" links between nodes.

A node is an item's key, a group's name, or a stand-in that has no item. A label is a "same" link
to a name.
"""

from collections.abc import Iterable
from typing import NamedTuple

from samekind.options import fold
from samekind.questions import Answer

EDIT_WEIGHT = 50
"""The weight of an owner's edit, in answers."""
_NAME = "="


class Link(NamedTuple):
    subject: str
    partner: str
    sign: int
    """Positive for "same"."""
    question: str
    labeler: str
    position: int
    founds: bool = False


def name_node(name: str) -> str:
    return _NAME + fold(name)


def is_name(node: str) -> bool:
    return node.startswith(_NAME)


def origin(node: str) -> str:
    """The item that a stand-in has taken the place of."""
    return node if is_name(node) else node.partition("~")[0]


def rule_node(question: str, name: str) -> str:
    """The stand-in for those of a rule's items that are in a group. It follows merges."""
    return f"~{question}~{fold(name)}"


def links_of(answer: Answer, position: int) -> list[Link]:
    """The links of a labeler's answer."""
    query = answer.query
    verdicts = answer.comparisons()
    for name, share in answer.shares().items():
        if share:
            verdicts.append((rule_node(query.id, name), name_node(name), True))
    verdicts += [(key, name_node(name), True) for key, name in answer.labels()]
    return [
        Link(a, b, 1 if same else -1, query.id, answer.labeler, position, a in query.founders)
        for a, b, same in verdicts
    ]


def all_links(answers: Iterable[tuple[int, Answer]]) -> list[Link]:
    """The links of answers and edits, in order.

    An item that is moved or flagged leaves a stand-in behind, which keeps its earlier links: the
    items that joined a group through it stay together, and do not follow it.
    """
    links: list[Link] = []
    for position, answer in answers:
        query = answer.query
        if not query.is_edit:
            links += links_of(answer, position)
            continue
        renamed = {key: f"{key}~{position}" for key in query.keys}
        source, target = (renamed.get(node, node) for node in (query.source, query.target))
        edit_links: list[tuple[str, str, int]] = []
        if query.kind == "move":
            target = target or f"~{position}"
            edit_links = [(key, target, EDIT_WEIGHT) for key in query.keys]
            edit_links += [(target, source, -EDIT_WEIGHT)] if source else []
        elif query.kind == "merge" and is_name(source) and is_name(target):
            renamed = {source: target}
        elif query.kind == "merge":
            edit_links = [
                (target, source, EDIT_WEIGHT) if is_name(source) else (source, target, EDIT_WEIGHT)
            ]
        united = {*query.united, source, target} if query.united else ()
        links = [
            link._replace(
                subject=renamed.get(link.subject, link.subject),
                partner=renamed.get(link.partner, link.partner),
            )
            if link.subject in renamed or link.partner in renamed
            else link
            for link in links
            if link.sign > 0 or link.subject not in united or link.partner not in united
        ]
        links += [Link(*edit_link, query.id, answer.labeler, position) for edit_link in edit_links]
    return links
