"""Running a compiled mapping on source rows. No other package opens them."""

import os

# Arrow's own allocator reserves a gigabyte at once, all of which counts against a `ulimit`.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
