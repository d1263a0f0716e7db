"""From a function's code to code whose statements ask whether their operands are traced.

`source` finds the syntax tree. `exits` turns `return`, `break` and `continue` into flags, `names`
finds the variables that each statement hands on, and `statements` writes the calls of `runtime`.
"""

from frit._control.rewriting.codes import (
    is_generated as is_generated,
    locate as locate,
    original_of as original_of,
    rewritten as rewritten,
    with_comprehensions as with_comprehensions,
)
from frit._control.rewriting.statements import Site as Site
