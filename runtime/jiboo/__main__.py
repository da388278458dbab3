import sys

from jiboo.cli import main

sys.exit(main())
