import sys

from lsum_jobs.cli.main import main

sys.exit(main())
