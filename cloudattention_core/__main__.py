"""`python -m cloudattention_core`, which is also what `torchrun -m` starts."""

import sys

from cloudattention_core.cli.main import main

sys.exit(main())
