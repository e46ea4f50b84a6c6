"""Running a `ScoreAgent`'s rule: in Python, compiled for one agent, or compiled for many runs side by side.

`records`, `draws`, `rules` and `deciding` are plain Python, and say what a step is. The other modules compile those
very functions with numba. `docs/speed.md` has the tour.
"""
