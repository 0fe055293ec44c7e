import sys

from pytest_cit.cli import main

if __name__ == "__main__":
    sys.exit(main())
