"""The progress bar. tqdm draws it as text in a terminal, and as a widget in a notebook."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator

# Takes the iterations so far, the divergences, and whether the chains are still warming up.
Reporter = Callable[[int, int, bool], None]


def _is_watched() -> bool:
    """Whether the bar would go to a terminal or a notebook, and not to a file or a pipe."""
    stream = sys.stderr
    if stream is None or getattr(stream, "closed", False):
        return False
    is_notebook = type(stream).__module__.partition(".")[0] in ("ipykernel", "marimo")
    return is_notebook or (hasattr(stream, "isatty") and stream.isatty())


@contextlib.contextmanager
def progress_bar(total: int, *, shown: bool) -> Iterator[Reporter | None]:
    if not shown or not _is_watched():
        yield None
        return
    with warnings.catch_warnings():
        # In a notebook without widgets it falls back to text, and need not say so.
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm

    with tqdm(total=total, desc="warm-up", mininterval=0, miniters=0) as bar:

        def report(iterations: int, divergences: int, is_warming_up: bool) -> None:
            if not is_warming_up:
                bar.set_description_str("sampling", refresh=False)
                bar.set_postfix_str(f"{divergences} divergences", refresh=False)
            bar.update(iterations - bar.n)

        yield report
    # A notebook would hold back the bar's last newline, and show it as a block after later output.
    sys.stderr.flush()
