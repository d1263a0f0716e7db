"""Suites that compare frit with itself and with its peers. They are not part of the wheel."""
