"""Engines answer requests with a model. Importing this package imports none of their libraries."""

from judgehouse.ingest.engines.base import Engine, FinishReason, Message, Model, Reply, Request
from judgehouse.ingest.engines.registry import form_of, identify, open_engine

__all__ = ["Engine", "FinishReason", "Message", "Model", "Reply", "Request", "form_of", "identify", "open_engine"]
