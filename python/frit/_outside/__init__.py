"""What a traced function reads and changes outside itself.

The extension tells a `Watch` which code runs while a function is traced. `bytecode` finds the names
that this code mentions, and `walk` follows them to `places` in the objects outside. Afterwards the
places show what the function has changed, and they become the guards that later calls check.
"""

from frit._outside.calls import is_impure as is_impure
from frit._outside.watch import RetraceWarning as RetraceWarning, Watch as Watch
