"""Surges, drops and silences in station counts, on slots of 1 to 60 minutes.

Counts are compared with a baseline from the last 20 like days. Unlike the forecast's profile, it leaves out events
that recur: a stadium that fills on most evenings belongs in a forecast, but each of those crowds still needs an
alert.

Entries are judged over 3 to 30 minutes. Exits come a trainload at a time, so they are judged over 20 and 30. Standard
deviations are read from a negative binomial tail. A day holds few long windows, so their threshold is lower. Milder
figures keep an alert open than raise one, so that it does not flap.

When most busy stations change together there is one alert, for the network, and a station needs to stand out from the
others. A holiday's level is not known beforehand, so a station is then held to its own level of the last two hours. A
declared crowd may come at twice its even pace, and is a surge only when `ratio` times as many have come.
"""
