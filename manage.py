#!/usr/bin/env python
"""Runs a Django command on the data in OPMATRIX_HOME, as `opmatrix manage` does."""

import sys

from project.bootstrap import manage

if __name__ == "__main__":
    manage(sys.argv)
