import faults
import pytest


@pytest.mark.timeout(420)
def test_nothing_acknowledged_is_lost_through_one_of_each_fault():
    assert set(faults.run(len(faults.VICTIMS))) == {*faults.VICTIMS, "node", "archive", "all"}
