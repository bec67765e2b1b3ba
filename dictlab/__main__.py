"""``python -m dictlab`` is the ``dictlab`` command."""

import sys

from .cli import main

sys.exit(main())
