"""`python -m ctl_lightning`."""

from ctl_lightning.cli import main

if __name__ == "__main__":
    main()
