"""The OD matrix as it is now, though trips are known only at their exits, and as it will be.

It has no trained weights. `usual` gives each origin's shares of destinations from up to 15 like days, and
`destinations` adjusts them by today's finished trips. `nowcast` adds to the finished trips each origin's other
entries, spread by Bayes' rule given that they have not yet left. The next hour is the flow forecast, spread by
today's shares.

Entries that never pair count as trips, and leave when their journey would have ended. A silent station's entries are
taken as usual. With no like day, no crowd is recognised and no surge is raised. An OD surge needs a quarter of its
excess to have passed the exit gates, so entries alone raise none.
"""
