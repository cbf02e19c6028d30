"""The default strategy."""

from handful.strategies.margin import MinMargin


class Auto(MinMargin):
    pass
