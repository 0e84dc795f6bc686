"""What the second stage knows of the items, as training left them."""

from enum import IntEnum


class Fact(IntEnum):
    """Counts are over the mean item's, and ages are shares of the log, so neither grows with it."""

    USERS = 0
    TAKES = 1
    TAKES_NOW = 2  # at three half-lives
    TAKES_LATELY = 3
    TAKES_THIS_SEASON = 4
    TREND_NOW = 5  # those over what all its takes predict
    TREND_LATELY = 6
    AGE = 7
    SINCE_LAST_TAKE = 8
    REPEAT_SHARE = 9  # of its takes
    REPEAT_CHANCE = 10  # that an order takes it again
    USUAL_DAYS = 11  # between two takes by one user
    CONVERSION = 12  # the share of its users who take it
