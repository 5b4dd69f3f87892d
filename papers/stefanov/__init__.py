"""The 2016 lip reader of Stefanov, Sugimoto and Beskow. `docs/papers/stefanov.md` maps the paper to it."""
