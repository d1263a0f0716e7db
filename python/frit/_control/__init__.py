"""Python's own control flow on traced values.

`rewriting` makes a traced function's statements call `runtime`. Where the operand is not traced,
that does what Python does. Otherwise `branches` and `loops` record the statement's body as a
region. `attempts` has the state of one trace, and what a failed trace teaches the next.
"""
