import numpy as np

from streams.engine.index import ABSENT, KeyedRows


def test_keyed_rows_agree_with_a_dict_as_they_grow_shrink_and_are_restored():
    rng, dtype = np.random.default_rng(0), np.dtype([("key", "<u8"), ("seen", "<u4")])
    table, seen = KeyedRows(dtype), {}
    for step in range(40):
        keys = rng.integers(0, 30_000, rng.integers(0, 4000)).astype(np.uint64) << np.uint64(40)
        assert (table.find(keys) != ABSENT).tolist() == [key in seen for key in keys.tolist()]
        numbers = table.numbers(keys)
        np.add.at(table.rows["seen"], numbers, 1)
        for key in keys.tolist():
            seen[key] = seen.get(key, 0) + 1
        if step % 9 == 8:
            table.keep(table.rows["seen"] > 1)
            seen = {key: times for key, times in seen.items() if times > 1}
        if step % 13 == 12:
            table = KeyedRows(dtype, table.as_bytes().copy())
        assert table.rows.tolist() == list(seen.items())
