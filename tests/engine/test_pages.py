import weakref

import numpy as np

from streams.engine.pages import Pages
from streams.engine.state_store import StateStore


def test_reading_a_day_of_old_pages_holds_one_at_a_time_and_loses_no_edit():
    pages = Pages(StateStore(), "pages", 60, 0, lambda: {"taps": np.zeros(1, int)})
    for hour in range(24):
        pages.edit(hour)["taps"][0] = hour
    pages.save(hold_from=22 * 60)

    pages.edit(3)["taps"][0] = 100
    read = [weakref.ref(pages.read(hour)["taps"]) for hour in range(24)]
    assert [hour for hour, page in enumerate(read) if page() is not None] == [3, 21, 22, 23]
    pages.save(hold_from=24 * 60)
    assert [int(pages.read(hour)["taps"][0]) for hour in range(2, 5)] == [2, 100, 4]
