"""`python -m rnaseqmht`."""

from rnaseqmht.cli import main

if __name__ == "__main__":
    main(prog_name="rnaseqmht")
