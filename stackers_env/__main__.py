"""`python -m stackers_env` is the `stackers` command."""

from stackers_cli import main

if __name__ == "__main__":
    main(prog_name="stackers")
