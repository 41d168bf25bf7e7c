"""The registry of methods. A new one is a module with a `Method`, and a line here."""

from judgehouse.heads.base import Calls, Method
from judgehouse.heads.methods import blend, challengers, debiasing, pools, route, stack

__all__ = ["METHODS", "Calls", "Method"]

METHODS: dict[str, Method] = {
    "vote": pools.VOTE,
    "mean": pools.MEAN,
    "blend": blend.BLEND,
    "stack": stack.STACK,
    "route": route.ROUTE,
    "reference": challengers.average("verify"),
    "pointwise": challengers.average("pointwise"),
    "claims": challengers.average("claims"),
    "orbit": challengers.average("direct", "relabelled"),
    "best_protocol": challengers.BEST_PROTOCOL,
    "without_inversion": stack.WITHOUT_INVERSION,
    "one_order": debiasing.ONE_ORDER,
    "pride": debiasing.PRIDE,
    "calibraeval": debiasing.CALIBRAEVAL,
}
"""Those that may be chosen stand in the order in which they challenge."""
