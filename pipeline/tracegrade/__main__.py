"""`python -m tracegrade`."""

from tracegrade.cli.main import main

if __name__ == "__main__":
    main()
