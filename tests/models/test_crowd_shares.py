"""Where an event's crowd travels."""

import numpy as np

from models.network.demand import crowd_shares


def test_a_crowd_travels_like_the_stations_people_but_not_like_those_who_leave_where_they_entered():
    bound, coming = crowd_shares(np.array([[90.0, 3, 1], [0, 0, 7], [5, 0, 0]]), 0)
    assert (bound.tolist(), coming.tolist()) == ([0, 0.75, 0.25], [0, 0, 1])


def test_a_station_without_trips_borrows_the_other_direction_then_everyones_then_equal_shares():
    trips = np.zeros((3, 3))
    assert crowd_shares(trips, 0)[0].tolist() == [0, 0.5, 0.5]
    trips[1, 2] = 4
    assert crowd_shares(trips, 0)[0].tolist() == [0, 0, 1]
    trips[1, 0] = 4
    assert crowd_shares(trips, 0)[0].tolist() == [0, 1, 0]
