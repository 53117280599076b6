import sys

from shapescript.cli import main

if __name__ == "__main__":
    sys.exit(main())
