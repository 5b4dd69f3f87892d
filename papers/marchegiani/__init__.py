"""The 2009 system of Marchegiani, Pirri and Pizzoli. `docs/papers/marchegiani.md` maps the paper to it."""
