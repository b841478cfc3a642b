"""`python -m stumpwise`."""

from stumpwise.cli import main

raise SystemExit(main())
