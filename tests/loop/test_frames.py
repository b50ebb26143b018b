"""Results that line up with a pandas frame."""

import numpy as np
import pandas as pd
import pytest
from support import blobs

from samekind import InputError, Learner

POINTS, TRUTH = blobs(60)
FRAME = pd.DataFrame(POINTS, columns=list("abcd")).assign(truth=list(TRUTH.values()))
FRAMES = {
    "shuffled": FRAME.sample(frac=1, random_state=0),
    "filtered": FRAME[FRAME.index % 4 > 0],
    "strings": FRAME.set_axis(pd.Index([f"row {n}" for n in range(60)], name="id")),
    "repeated": FRAME.set_axis(np.arange(60) // 2),
    "dates": FRAME.set_axis(pd.date_range("2020", periods=60, tz="Asia/Tokyo")),
    "levels": FRAME.set_axis(pd.MultiIndex.from_product([list("xyz"), range(20)])),
}


def taught(project, frame, **how):
    ids = project.add(frame.drop(columns="truth"), **how)
    project.import_answers({"id": ids[:20], "label": frame["truth"][:20].tolist()})
    return ids


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_results_carry_the_frames_index(new_project, frame):
    project = new_project(ask="label")
    assert taught(project, frame) == [str(number) for number in range(len(frame))]
    for results in (
        project.aligned(frame),
        project.assignments().to_pandas(),
        project.search().to_pandas(),
        project.predict(frame.drop(columns="truth")).to_pandas(),
    ):
        assert frame.assign(g=results.group).eval("g == truth").all()


def test_any_part_of_the_frame_in_any_order_is_aligned(new_project):
    project, frame = new_project(ask="label"), FRAMES["shuffled"]
    ids = taught(project, frame)
    project.delete_items([ids[30]])
    part = frame.drop(frame.index[30]).sort_values("a")[::2]
    assert project.aligned(part).group.tolist() == part.truth.tolist()
    assert project.aligned(frame).group.isna().tolist() == [row == 30 for row in range(60)]
    assert len(project.aligned(frame[:0])) == 0


def test_an_index_that_names_several_rows_needs_the_ids(new_project):
    project, second = new_project(ask="label"), FRAME[::-1].reset_index(drop=True)
    taught(project, FRAME)
    ids = project.add(second.drop(columns="truth"))
    assert project.assignments().column_names == ["id", "group", "confidence", "source"]
    with pytest.raises(InputError, match="several added rows have the index 0"):
        project.aligned(second)
    with pytest.raises(InputError, match="no frame with this index"):
        project.aligned(FRAMES["strings"])
    assert project.aligned(second, ids).group.tolist() == second.truth.tolist()


def test_an_id_column_aligns_whatever_the_index(new_project):
    project, frame = new_project(ask="label", id_column="code"), FRAME.assign(code=range(100, 160))
    taught(project, frame)
    other = frame.sort_values("b").reset_index(drop=True)
    assert project.aligned(other).group.tolist() == other.truth.tolist()


def test_a_frame_without_an_index_of_its_own_gets_no_further_column(new_project):
    project = new_project(ask="label")
    taught(project, FRAME)
    assert project.assignments().column_names == ["id", "group", "confidence", "source"]
    assert project.predict(FRAME.drop(columns="truth")).column_names == ["group", "confidence"]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([*range(59), "last"]),
        pd.Index([(n, "a") for n in range(60)], tupleize_cols=False),
        pd.CategoricalIndex([f"c{n}" for n in range(60)]),
        pd.interval_range(0, 60),
        pd.period_range("2020", periods=60, freq="M"),
        pd.Index([np.nan, *range(59)]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_any_index_can_be_added_aligned_and_saved(index, tmp_path):
    learner, frame = Learner(ask="label"), FRAME.set_axis(index)
    taught(learner, frame)
    learner.save(tmp_path / "saved")
    loaded = Learner.load(tmp_path / "saved")
    assert len(loaded.assignments().to_pandas()) == 60
    assert loaded.aligned(frame[::-1]).group.tolist() == frame.truth[::-1].tolist()


@pytest.mark.parametrize("kind", [pd.Index, pd.CategoricalIndex])
def test_an_items_index_is_erased_with_it(tmp_path, kind):
    learner = Learner(ask="label")
    ids = taught(learner, FRAME.set_axis(kind([f"person-{n}@" for n in range(60)])))
    learner.delete_items([ids[7]])
    learner.save(tmp_path / "saved")
    saved = (tmp_path / "saved").read_bytes()
    assert (b"person-7@" in saved, b"person-8@" in saved) == (False, True)
