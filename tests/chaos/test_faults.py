from itertools import islice

from tests.chaos import faults


def test_a_seed_gives_one_plan_with_every_kind_of_fault_and_every_target():
    def planned(seed):
        return list(islice(faults.plan(seed), 1000))

    assert planned(1) == planned(1) != planned(2)
    assert {fault.kind for fault in planned(1)} == set(faults.KINDS)
    assert len({fault.target for fault in planned(1)}) == 14
    assert max(fault.seconds for fault in planned(1)) > 30
