"""Prints the catalog of each of AgentDojo's suites, as one JSON object."""

import json

from traces import suites

if __name__ == "__main__":
    print(json.dumps({suite.name: suite.catalog for suite in suites()}))
