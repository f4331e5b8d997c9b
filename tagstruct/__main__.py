import sys

from tagstruct.cli import main

sys.exit(main())
