"""`python -m cudashim`: the command, for this interpreter's environment."""

import os
import sys

_COMMAND = os.path.join(os.path.dirname(__file__), "cudashim")

os.execv(_COMMAND, [_COMMAND, "--python", sys.executable, *sys.argv[1:]])
