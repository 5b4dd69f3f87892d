"""An engine is a choice of parts behind the protocols of `lookwho.core.parts`."""
