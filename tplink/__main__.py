import sys

from tplink.cli.main import program

sys.exit(program())
