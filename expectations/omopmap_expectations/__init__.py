"""Great Expectations suites: frames in, findings out."""

import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"
