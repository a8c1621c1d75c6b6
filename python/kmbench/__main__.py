"""`python -m kmbench` is the `kmbench` command."""

from ._harness import main

if __name__ == "__main__":
    main()
