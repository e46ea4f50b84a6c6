"""The course kit: an assignment, and a grader that marks behaviour. See `docs/course.md`."""
