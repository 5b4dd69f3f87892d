"""The one place that stops dependencies from calling other hosts. Import it before them."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
