"""The command, as `python -m representer`."""

import sys

from ._representer import main

sys.exit(main())
