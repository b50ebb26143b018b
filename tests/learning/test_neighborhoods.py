from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samekind import Learner
from samekind.learning.constraints.false_splits import excused
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.questions import Answer, PlannedQuestion

serials = count()


def said(a, value, b=None, labeler="one"):
    planned = PlannedQuestion(
        str(next(serials)), "pair" if b else "label", (a, b) if b else (a,), (a,)
    )
    return Answer(planned, value, labeler, 0)


def undone(answer):
    return Answer(answer.question, None, answer.labeler, 0, "undo")


def derived(*log):
    neighborhoods = Neighborhoods()
    for answer in log:
        neighborhoods.absorb(answer)
    return neighborhoods


def groups(neighborhoods):
    return {
        neighborhoods.group_id(group): set(group.members) for group in neighborhoods.groups.values()
    }


def sets(neighborhoods):
    return {frozenset(neighborhood.nodes()) for neighborhood in neighborhoods.by_node.values()}


PAIRS = st.sampled_from(list(combinations("abcdefg", 2)))
ANSWERS = st.one_of(
    st.builds(
        lambda p, v, who: said(p[0], v, p[1], who), PAIRS, st.booleans(), st.sampled_from("xy")
    ),
    st.builds(said, st.sampled_from("abcdefg"), st.sampled_from(["red", "blue", None])),
)


@given(st.lists(ANSWERS, max_size=30), st.data())
def test_the_state_stays_consistent_under_any_answers_and_undos(log, data):
    neighborhoods = Neighborhoods()
    for answer in log:
        neighborhoods.absorb(answer)
        if data.draw(st.integers(0, 4)) == 0:
            neighborhoods.absorb(undone(data.draw(st.sampled_from(log))))
        links = {link for each in neighborhoods.links.values() for link in each}
        sides = {
            link: (neighborhoods.by_node[link.subject], neighborhoods.by_node[link.partner])
            for link in links
        }
        assert neighborhoods.overruled == {
            x for x, (a, b) in sides.items() if (a is b) != (x.sign > 0)
        }
        for a, b in combinations(set(neighborhoods.by_node.values()), 2):
            assert a.net[b] == sum(x.sign for x, pair in sides.items() if set(pair) == {a, b})
        assert all(
            node in neighborhood.nodes() for node, neighborhood in neighborhoods.by_node.items()
        )
        assert set(neighborhoods.groups.values()) == {
            neighborhood for neighborhood in neighborhoods.by_node.values() if neighborhood.number
        }
    for answer in log:
        neighborhoods.absorb(undone(answer))
    assert not (
        neighborhoods.by_node
        or neighborhoods.groups
        or neighborhoods.overruled
        or neighborhoods.reliability.tested.total()
    )


@given(st.lists(PAIRS, max_size=20), st.randoms())
def test_true_answers_give_the_same_neighborhoods_in_any_order(pairs, random):
    log = [said(a, (a in "abc") == (b in "abc"), b) for a, b in pairs]
    assert sets(derived(*log)) == sets(derived(*random.sample(log, len(log))))


def test_an_item_with_mixed_answers_changes_sides_without_fusing_them():
    log = [said("x", True, "a"), said("b", False, "a"), said("c", True, "b"), said("d", True, "a")]
    neighborhoods = derived(*log, said("x", True, "b"), said("x", True, "c"))
    assert groups(neighborhoods) == {"group-1": {"a", "d"}, "group-2": {"b", "c", "x"}}


def two_halves():
    """Sixteen items in each, seven of which were refused by the first before they joined."""
    log = [said("b0", False, "a0"), *(said(f"b{n}", False, "a0") for n in range(1, 7))]
    return log + [said(f"{half}{n}", True, f"{half}0") for half in "ab" for n in range(1, 16)]


def test_repeated_direct_answers_merge_groups_that_only_refusals_keep_apart():
    checks = [said(f"b{n}", True, f"a{n}") for n in range(10, 16)]
    assert len(groups(derived(*two_halves(), *checks[:2]))) == 2
    assert len(groups(derived(*two_halves(), *checks))) == 1
    assert len(groups(derived(*two_halves(), *checks, *map(undone, checks[2:])))) == 2


def test_a_direct_different_counts_in_full_against_a_merge():
    checks = [said(f"b{n}", n > 10, f"a{n}") for n in range(7, 16)]
    assert len(groups(derived(*two_halves(), *checks))) == 2


def test_a_learner_mends_a_kind_that_errors_have_long_kept_split():
    rng = np.random.default_rng(0)
    learner = Learner()
    learner.add(rng.normal(size=(600, 4)) + 12 * (np.arange(600) >= 400)[:, None])
    pairs = [(200, 0, False), (400, 0, False), (400, 200, False)]
    pairs += [(n, 0, False) for n in range(201, 211)]
    pairs += [(first + n, first, True) for first in (0, 200, 400) for n in range(1, 50)]
    pairs += [(n, 401, n > 411) for n in range(402, 440)]  # Checks, of which some are wrong.
    pairs += [(n, 420, True) for n in range(402, 412)]
    learner.import_answers([{"id": a, "other_id": b, "same": same} for a, b, same in pairs])
    assert learner.status()["groups"] == 3
    for _ in range(40):
        [question] = learner.ask()
        learner.tell(question, len({int(item) < 400 for item in question.items}) == 1)
    assert learner.status()["groups"] == 2


@pytest.mark.parametrize(("refused", "least", "most"), [(12, 11.9, 12), (50, 0, 35), (1, 0, 0)])
def test_refusals_are_excused_only_at_about_the_rate_of_errors(refused, least, most):
    found = excused(refused * (1 - np.eye(2)), np.array([60, 60]), error_rate=0.1)
    assert least <= found[0, 1] == found[1, 0] <= most


def test_ids_stay_when_groups_merge_or_lose_their_founder():
    log = [said("b", False, "a"), said("c", False, "a"), said("d", True, "c"), said("e", True, "c")]
    merged = said("b", True, "c")
    assert groups(derived(*log, merged)) == {"group-1": {"a"}, "group-3": set("bcde")}
    assert groups(derived(*log, merged, undone(merged)))["group-3"] == set("cde")


def test_a_labeler_with_a_poor_record_loses_a_tie():
    log = []
    for item in "abcdefgh":
        log += [said(item, "red", labeler="careless")]
        log += [said(item, "blue", labeler=who) for who in ("careful", "another")]
    neighborhoods = derived(
        *log, said("z", "red", labeler="careless"), said("z", "blue", labeler="careful")
    )
    assert "z" in groups(neighborhoods)["blue"]
    assert neighborhoods.conflicts() == []
