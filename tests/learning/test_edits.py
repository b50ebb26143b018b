"""An owner's edits, as entries of the answer log."""

from hypothesis import given
from hypothesis import strategies as st
from test_neighborhoods import ANSWERS, derived, groups, said, serials, undone

from samekind.learning.constraints.links import all_links
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.questions import Answer, PlannedQuestion


def edit(kind, keys="", source="", target="", name=True, united=""):
    return Answer(
        PlannedQuestion(
            str(next(serials)),
            kind,
            tuple(keys),
            source=source,
            target=target,
            united=tuple(united),
        ),
        name,
        "owner",
        0,
    )


def items(neighborhoods):
    found = {
        name: "".join(sorted(k for k in keys if "~" not in k))
        for name, keys in groups(neighborhoods).items()
    }
    return {name: keys for name, keys in found.items() if keys}


STARS = [said("b", True, "a"), said("c", True, "a"), said("x", False, "a"), said("y", True, "x")]


def test_moving_the_item_that_others_joined_through_moves_only_it():
    move = edit("move", "a", target="x")
    assert items(derived(*STARS, move)) == {"group-1": "bc", "group-2": "axy"}
    assert items(derived(*STARS, move, undone(move))) == {"group-1": "abc", "group-2": "xy"}


def test_a_split_leaves_the_id_behind_and_the_two_apart():
    neighborhoods = derived(*STARS, edit("move", "ab", source="a"))
    assert items(neighborhoods) == {"group-1": "c", "group-2": "xy", "group-3": "ab"}
    assert neighborhoods.by_node["a"].is_apart_from(neighborhoods.by_node["c"])


def test_a_merge_outweighs_earlier_answers_and_raises_no_conflict():
    neighborhoods = derived(
        *STARS, said("b", False, "y"), edit("merge", source="x", target="a", united="abcxy")
    )
    assert (items(neighborhoods), neighborhoods.conflicts()) == ({"group-1": "abcxy"}, [])


def test_names_can_be_changed_and_merged():
    log = [said("a", "red"), said("b", "blue"), said("c", "green")]
    renamed, merged = (
        edit("merge", "", "=red", "=pink", "Pink"),
        edit("merge", "", "=blue", "=pink", "Pink"),
    )
    assert items(derived(*log, renamed, merged)) == {"Pink": "ab", "green": "c"}
    assert items(derived(*log, renamed, undone(renamed))) == {"red": "a", "blue": "b", "green": "c"}


NODES = st.sampled_from([*"abcd", "=red", "=blue"])
EDITS = st.one_of(
    st.builds(
        edit, st.just("move"), st.sampled_from(["a", "bc"]), st.just(""), NODES | st.just("")
    ),
    st.builds(
        lambda pair: edit("merge", "", *pair), st.lists(NODES, min_size=2, max_size=2, unique=True)
    ),
    st.builds(edit, st.just("flag"), st.sampled_from("abc")),
)


@given(st.lists(ANSWERS | EDITS, max_size=20), st.randoms())
def test_any_answers_and_edits_can_be_undone_in_any_order(log, random):
    neighborhoods = derived(*log)
    for answer in random.sample(log, len(log)):
        assert all(
            node in neighborhood.nodes() for node, neighborhood in neighborhoods.by_node.items()
        )
        assert set(neighborhoods.groups.values()) == {
            neighborhood for neighborhood in neighborhoods.by_node.values() if neighborhood.number
        }
        neighborhoods.absorb(undone(answer))
    assert not (
        neighborhoods.by_node
        or neighborhoods.groups
        or neighborhoods.overruled
        or neighborhoods.flagged
    )


@given(st.lists(ANSWERS | EDITS, max_size=20))
def test_edits_in_place_leave_the_links_that_the_whole_log_gives(log):
    neighborhoods = derived(*log)
    held = {link for links in neighborhoods.links.values() for link in links}
    assert held == all_links(enumerate(log))


def test_flags_and_moves_partition_nothing(monkeypatch):
    """So a log with many of them replays in time that grows with its length."""
    labels = [said(f"item {i}", f"kind {i % 3}") for i in range(30)]
    flags = [edit("flag", [f"item {i}"]) for i in range(5)]
    monkeypatch.setattr(Neighborhoods, "_derive", None)
    neighborhoods = derived(
        *labels, *flags, undone(flags[0]), edit("move", ["item 9"], target="=kind 1")
    )
    assert sorted(neighborhoods.flagged) == ["item 1", "item 2", "item 3", "item 4"]
    assert [neighborhoods.by_node[f"item {i}"].name for i in (0, 9)] == ["=kind 0", "=kind 1"]
