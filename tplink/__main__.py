import sys

from tplink.cli.main import main

sys.exit(main())
