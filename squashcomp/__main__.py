"""`python -m squashcomp`: the same as the `squashcomp` command."""

from squashcomp.cli import main

if __name__ == "__main__":
    main()
