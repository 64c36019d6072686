import sys

from lsum_jobs.cli import main

sys.exit(main())
