"""Station flow, minutes ahead. Only `training` imports torch.

A forecast depends only on the weights, the past days and the day so far, so the service and the backtest agree.

1. `profile` is a weighted mean of up to 20 like days, which favours recent days and the same weekday.
2. `correction` scales it by today's level and any burst. With no trained model, this is the forecast.
3. `model` is one MLP, of two layers of 64, that adjusts the result and sets the band. It knows no station by name,
   so stations can be added without a refit. Its median has an L1 loss, and its band a pinball loss.
4. `uncovered` fills in the times of day that the history does not cover.
5. `groups` adds up medians for lines, and combines bands by the correlation of the stations' errors.

A holiday is compared with past holidays, and with weekends too until there are three. On a day far above or below
usual, the correction takes over from the MLP. A declared event is spread evenly, then rescaled by the turnout so far;
two events at one station on one day share a turnout. A new station follows the other stations' curve on its first
day. Training needs seven days that have a like day, and 2,000 steps with passengers.
"""
