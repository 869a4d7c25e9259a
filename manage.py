#!/usr/bin/env python
import sys

from project.bootstrap import manage

if __name__ == "__main__":
    manage(sys.argv)
