"""`python -m bsemu` is the `bsemu` command."""

from bsemu.cli import main

if __name__ == "__main__":
    main()
