"""Neighborhoods, derived from the answer log alone: the same log gives the same ones and ids."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from samekind.kinds import FLAG, MERGE
from samekind.learning.constraints.correlation_clustering import TIE, partition, pulls_on
from samekind.learning.constraints.false_splits import refusals
from samekind.learning.constraints.labeler_reliability import Reliability
from samekind.learning.constraints.links import (
    EDIT_WEIGHT,
    Edit,
    Link,
    all_links,
    links_of,
    origin,
    rule_node,
    stand_in,
)
from samekind.learning.constraints.tally import Tally
from samekind.questions import Answer, PlannedQuestion, is_name, name_node


@dataclass(eq=False)
class Neighborhood:
    serial: int
    members: list[str] = field(default_factory=list)
    """Item keys, and stand-ins for items that have left."""
    name: str | None = None
    """The node of its name."""
    number: int | None = None
    """Set once it is a group. Until then it is one item that is still being placed."""
    net: Counter["Neighborhood"] = field(default_factory=Counter)
    """With each other neighborhood, the count of "same" answers less that of "different"."""

    def nodes(self) -> list[str]:
        return self.members if self.name is None else [*self.members, self.name]

    def is_apart_from(self, other: "Neighborhood") -> bool:
        return other is not self and (self.net[other] < 0 or bool(self.name and other.name))


def _in_order(links: Iterable[Link]) -> list[Link]:
    return sorted(links, key=lambda link: (link.position, link))


class Neighborhoods:
    """An answer that fits is absorbed in place. Only a contradiction, an undo or a merge
    derives again the neighborhoods that it touches."""

    def __init__(self) -> None:
        self.answers: dict[str, Answer] = {}
        """The answers that count, by question id."""
        self.by_node: dict[str, Neighborhood] = {}
        self.links: dict[str, list[Link]] = {}
        self.groups: dict[int, Neighborhood] = {}
        self.overruled: set[Link] = set()
        self.reliability = Reliability()
        self.tally = Tally()
        self.flagged = self.tally.flags.keys()
        self._tested: set[Link] = set()
        self._spellings: dict[str, str] = {}
        self._positions: dict[str, int] = {}
        self._by_question: dict[str, set[Link]] = defaultdict(set)
        self._serials, self._numbers, self._clock = count(), count(1), count()

    def group_id(self, group: Neighborhood) -> str:
        if group.name is not None:
            return self._spellings.get(group.name, group.name[1:])
        plain = f"group-{group.number}"
        return f"{plain} (unnamed)" if name_node(plain) in self.by_node else plain

    def absorb(self, answer: Answer) -> None:
        question = answer.question.id
        if answer.action == "late":
            return
        if (earlier := self.answers.pop(question, None)) is not None:
            self.tally.remove(earlier)
            self._take_back(earlier, self._positions[question])
        if answer.action != "answer":
            return
        position = next(self._clock)
        self.answers[question], self._positions[question] = answer, position
        self.tally.add(answer)
        self._spell(answer)
        if answer.question.behavior is MERGE:
            edit = Edit.of(answer, position)
            present = {link for node in edit.nodes() for link in self.links.get(node, ())}
            self._exchange(present, set(edit.applied(present)))
            return
        if answer.question.is_edit:
            renamed, _, links = Edit.of(answer, position)
            for key, heir in renamed.items():
                self._rename(key, heir)
        else:
            links = links_of(answer, position)
        for link in links:
            self._add(link)

    def _take_back(self, answer: Answer, position: int) -> None:
        planned = answer.question
        if not planned.is_edit:
            self._derive(self._removed(self._by_question.pop(planned.id, set())))
        elif planned.behavior is FLAG and not self._is_spoken_of(planned.keys[0]):
            self._rename(stand_in(planned.keys[0], position), planned.keys[0])
        else:
            self._relink()

    def _is_spoken_of(self, key: str) -> bool:
        return key in self.by_node or key in self.tally.edits

    def _rename(self, old: str, new: str) -> None:
        """Give a node's place and links to a new one. No neighborhood changes its shape."""
        if old not in self.by_node:
            return
        self.by_node[new] = self.by_node.pop(old)
        members = self.by_node[new].members
        members[members.index(old)] = new
        self.links[new] = []
        for link in self.links.pop(old):
            renamed = link.renamed({old: new})
            theirs = self.links[link.partner if link.subject == old else link.subject]
            theirs[theirs.index(link)] = renamed
            self.links[new].append(renamed)
            for links in (self._by_question[link.question], self.overruled, self._tested):
                if link in links:
                    links.remove(link)
                    links.add(renamed)

    def _spell(self, answer: Answer) -> None:
        """The first spelling of a name is shown, unless an owner gives another."""
        for name in answer.names():
            if answer.question.behavior is MERGE or name_node(name) not in self._spellings:
                self._spellings[name_node(name)] = name

    def soft_labels(self) -> dict[str, dict[Neighborhood, float]]:
        """For each item that a rule covers and no answer is about, the latest rule's shares."""
        labels = {}
        for question, answer in self.tally.rules.items():
            shares: dict[Neighborhood, float] = defaultdict(float)
            for name, share in answer.shares().items():
                if group := self.by_node.get(
                    rule_node(question, name) if share else name_node(name)
                ):
                    shares[group] += share
            labels.update(dict.fromkeys(answer.question.keys, shares))
        return {k: v for k, v in labels.items() if k not in self.by_node and k not in self.flagged}

    def has_settled(self, question: PlannedQuestion) -> bool:
        """Whether other answers have made this question pointless. A check never is."""
        known = not question.conditions and all(key in self.by_node for key in question.keys)
        if question.avoid or not known:
            return not self.flagged.isdisjoint(question.keys)
        other = self.by_node[question.partner]
        if not question.behavior.compares:
            return other.name is not None
        subjects = (self.by_node[key] for key in question.subjects)
        return all(subject is other or subject.is_apart_from(other) for subject in subjects)

    def given_up(self) -> set[str]:
        """The items that nobody is asked about again."""
        ruled = {answer.question.keys[0] for answer in self.tally.rules.values()}
        return self.tally.unsure.keys() | self.flagged | ruled.difference(self.by_node)

    def _attach(self, link: Link) -> tuple[Neighborhood, Neighborhood]:
        for node in (link.partner, link.subject):
            if node not in self.by_node:
                self._create([node])
            self.links.setdefault(node, []).append(link)
        self._by_question[link.question].add(link)
        return self.by_node[link.subject], self.by_node[link.partner]

    def _add(self, link: Link) -> None:
        a, b = self._attach(link)
        if a is b or b in a.net or a.is_apart_from(b):
            if abs(link.sign) < EDIT_WEIGHT:
                self._put_to_test(link)
            fits = (link.sign > 0) == (a is b)
            if not fits or self.overruled.intersection(self.links[link.subject]):
                self._derive([a, b])
                return
        if a is not b and link.sign > 0:
            self._merge(b, a)
        elif a is not b:
            a.net[b] = b.net[a] = a.net[b] + link.sign
        self._settle([self.by_node[link.partner], self.by_node[link.subject]])

    def _put_to_test(self, link: Link) -> None:
        """`link` asks what earlier answers implied, so it tests them and they test it."""
        sides = (self.by_node[link.subject], self.by_node[link.partner])
        earlier = [
            old for old in self.links[link.subject][:-1] if self.by_node[old.partner] in sides
        ]
        for tested in {link, *earlier[-1:]} - self._tested:
            self._tested.add(tested)
            self.reliability.tested[tested.labeler] += 1

    def _removed(self, links: Iterable[Link]) -> list[Neighborhood]:
        """Take links away. Returns the neighborhoods that they touched."""
        touched = []
        for link in _in_order(links):
            self._mark(link, overruled=False)
            self.reliability.tested[link.labeler] -= link in self._tested
            self._tested.discard(link)
            self._by_question[link.question].discard(link)
            for node in (link.subject, link.partner):
                self.links[node].remove(link)
                touched.append(self.by_node[node])
        return touched

    def _relink(self) -> None:
        """An edit that is taken back changes what the answers and edits after it are about."""
        present = {link for links in self._by_question.values() for link in links}
        self._spellings = {}
        for answer in self.answers.values():
            self._spell(answer)
        self._exchange(present, all_links((self._positions[q], a) for q, a in self.answers.items()))

    def _exchange(self, present: set[Link], wanted: set[Link]) -> None:
        # An item hands its place to its stand-in, so the group that it leaves keeps its id.
        heirs = {
            node: self.by_node[origin(node)]
            for link in wanted - present
            for node in (link.subject, link.partner)
            if node not in self.by_node and origin(node) in self.by_node
        }
        touched = self._removed(present - wanted)
        for node, neighborhood in sorted(heirs.items(), key=lambda heir: heir[0]):
            if origin(node) in neighborhood.members:
                neighborhood.members.remove(origin(node))
                touched.append(self._create([origin(node)]))
            neighborhood.members.append(node)
            self.by_node[node] = neighborhood
        for link in _in_order(wanted - present):
            touched += self._attach(link)
        self._derive(touched)

    def _create(self, nodes: list[str]) -> Neighborhood:
        neighborhood = Neighborhood(
            next(self._serials), [node for node in nodes if not is_name(node)]
        )
        neighborhood.name = next(filter(is_name, nodes), None)
        self.by_node.update(dict.fromkeys(nodes, neighborhood))
        return neighborhood

    def _merge(self, first: Neighborhood, second: Neighborhood) -> None:
        kept, gone = sorted((first, second), key=lambda h: (-len(h.members), h.number or 1e18))
        self.by_node.update(dict.fromkeys(gone.nodes(), kept))
        kept.members += gone.members
        kept.name = kept.name or gone.name
        for other, net in gone.net.items():
            del other.net[gone]
            kept.net[other] = other.net[kept] = kept.net[other] + net
        if gone.number is not None:
            del self.groups[gone.number]
            if kept.number is None:
                self._found(kept, gone.number)

    def _found(self, neighborhood: Neighborhood, number: int) -> None:
        neighborhood.number = number
        self.groups[number] = neighborhood

    def _settle(self, neighborhoods: Iterable[Neighborhood]) -> None:
        """Make a group of each of these that the answers have made one."""
        for neighborhood in neighborhoods:
            if (
                neighborhood.number is None
                and neighborhood.members
                and self._is_founded(neighborhood)
            ):
                self._found(neighborhood, next(self._numbers))

    def _is_founded(self, neighborhood: Neighborhood) -> bool:
        if len(neighborhood.nodes()) > 1:
            return True
        if any(net >= 0 for net in neighborhood.net.values()):
            return False
        node = neighborhood.members[0]
        return all(
            neighborhood.is_apart_from(g) for g in self.groups.values() if g is not neighborhood
        ) or any(
            link.partner == node or (link.sign < 0 and link.founds) for link in self.links[node]
        )

    def _mark(self, link: Link, overruled: bool) -> None:
        self.reliability.overruled[link.labeler] += overruled - (link in self.overruled)
        (self.overruled.add if overruled else self.overruled.discard)(link)

    def _derive(self, touched: list[Neighborhood]) -> None:
        old = dict.fromkeys(touched)
        for link in _in_order(self.overruled):
            sides = (self.by_node[link.subject], self.by_node[link.partner])
            if any(side in touched for side in sides):
                old.update(dict.fromkeys(sides))
        before = {node: neighborhood for neighborhood in old for node in neighborhood.nodes()}
        for neighborhood in old:
            self.groups.pop(neighborhood.number or 0, None)
            for other in neighborhood.net:
                other.net.pop(neighborhood, None)
        for node in before:
            if not self.links[node]:
                del self.links[node], self.by_node[node]
                self._spellings.pop(node, None)
        nodes = [node for node in before if node in self.links]
        links = _in_order({link for node in nodes for link in self.links[node]})
        weights = self.reliability.weights()
        inner = {
            link: (link.subject, link.partner, link.sign * weights.get(link.labeler, 1.0))
            for link in links
            if link.subject in before and link.partner in before
        }
        refused = [inner[x] for n in nodes for x in refusals(n, self.links[n]) if x in inner]
        new = [self._create(p) for p in partition(nodes, [*inner.values()], refused, is_name)]
        for link in links:
            a, b = self.by_node[link.subject], self.by_node[link.partner]
            self._mark(link, overruled=(a is b) != (link.sign > 0))
            if a is not b:
                a.net[b] = b.net[a] = a.net[b] + link.sign
        # Each id passes to the new neighborhood that has most of its former members.
        shared = Counter(
            (neighborhood, before[node]) for neighborhood in new for node in neighborhood.members
        )
        for (neighborhood, former), _ in shared.most_common():
            free = former.number is not None and former.number not in self.groups
            if free and neighborhood.number is None and self._is_founded(neighborhood):
                self._found(neighborhood, former.number or 0)
        self._settle(new)

    def conflicts(self) -> list[Link]:
        """Overruled answers that lost only on a tie: one more answer would decide each."""
        weights = self.reliability.weights()
        tied: dict[frozenset[Neighborhood], Link] = {}
        for link in _in_order(link for link in self.overruled if abs(link.sign) < EDIT_WEIGHT):
            a, b = self.by_node[link.subject], self.by_node[link.partner]
            undecided = a is not b and not a.is_apart_from(b)
            if undecided or self._is_torn(link.subject, weights):
                tied[frozenset((a, b))] = link
        return list(tied.values())

    def _is_torn(self, node: str, weights: dict[str, float]) -> bool:
        net: dict[str, float] = defaultdict(float)
        for link in self.links[node]:
            other = link.partner if link.subject == node else link.subject
            net[other] += link.sign * weights.get(link.labeler, 1.0)
        pulls = pulls_on(net, {other: self.by_node[other].serial for other in net})
        staying = pulls.pop(self.by_node[node].serial, None)
        # Losing this very tie has lowered the loser's weight, hence the wider margin.
        return staying is not None and staying - max([0.0, *pulls.values()]) <= 2 * TIE
