import sys

from dtsa_mpi.cli import main

sys.exit(main())
