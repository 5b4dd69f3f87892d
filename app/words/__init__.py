"""Who said what: words from a recogniser or from the user, with speakers from the timeline."""
