"""Where installed code is, as opposed to the user's own."""

import os
import sysconfig

LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
