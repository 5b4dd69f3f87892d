"""The stages as Ray actors."""

import lookwho.core.privacy  # noqa: F401  (before Ray, in the driver and in every actor)
