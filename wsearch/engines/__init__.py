"""Arrays in, neighbours out. `Searcher` is the way in; `planner` picks the engine."""
