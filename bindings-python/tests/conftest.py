import os
import uuid

import pytest

# Tracing would send each run to a server.
os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
os.environ["LANGCHAIN_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["CREWAI_DISABLE_TELEMETRY"] = os.environ["CREWAI_DISABLE_VERSION_CHECK"] = "true"
os.environ["CREWAI_TRACING_ENABLED"] = os.environ["AGNO_TELEMETRY"] = "false"


def options_for(kind, folder):
    address = {"memory": "memory", "sqlite": f"sqlite:{folder / 'state.db'}"}.get(kind)
    address = address or os.environ.get("CEDARGATE_TEST_POSTGRES") or pytest.skip("no PostgreSQL server was given")
    return {"store": address, "namespace": uuid.uuid4().hex}


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def store(request, tmp_path):
    """A gate's options for each store, with nothing in it."""
    return options_for(request.param, tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The same for each store that processes share."""
    return options_for(request.param, tmp_path)
