"""Hands the core's spans and counts to the host's own OpenTelemetry SDK."""

from __future__ import annotations

import functools
import json
import logging
from collections.abc import Callable

from ._native import TELEMETRY_SCOPE, VERSION


def emitter() -> Callable[[str], None]:
    """A function of a decision's telemetry, as JSON. The host may install its providers later."""
    try:
        from opentelemetry import metrics, trace
    except ImportError as error:
        raise ImportError("`telemetry=True` needs OpenTelemetry: run `pip install opentelemetry-sdk`") from error

    tracer = trace.get_tracer(TELEMETRY_SCOPE, VERSION)
    counter = functools.cache(metrics.get_meter(TELEMETRY_SCOPE, VERSION).create_counter)

    def emit(text: str) -> None:
        try:
            told = json.loads(text)
            span = tracer.start_span(told["name"], attributes=told["attributes"], start_time=int(told["start"] * 1e9))
            if told["failed"]:
                span.set_status(trace.StatusCode.ERROR)
            span.end(int(told["end"] * 1e9))
            for name, attributes in told["counts"]:
                counter(name).add(1, attributes)
        except Exception:
            logging.getLogger("cedargate").exception("telemetry failed")

    return emit
