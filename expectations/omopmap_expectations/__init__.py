"""Great Expectations suites: a table goes in, and its faults come out."""

import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"
