"""The default model."""

from handful.models.linear import LinearModel


class GraphModel(LinearModel):
    pass
