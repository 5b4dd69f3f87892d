import sys

from lookwho.cli import main

sys.exit(main())
