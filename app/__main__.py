import sys

from lookwho.commands.cli import main

sys.exit(main())
