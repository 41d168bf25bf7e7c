"""Where deployments made with the first release find the flow. It is also installed under that very name."""

from judgehouse.flows.scheduling.flow import run

__all__ = ["run"]
