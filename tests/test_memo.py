import pickle

from tagstruct.runtime.memo import Memo


def test_it_remembers_within_a_bound_on_size():
    memo = Memo(len)
    assert memo["abc"] == 3 and "abc" in memo and not pickle.loads(pickle.dumps(memo))
    for number in range(300):
        assert memo[f"{number:100000}"] == 100_000
    assert sum(map(len, memo)) < 7_000_000
