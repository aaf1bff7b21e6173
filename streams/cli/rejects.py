"""Commands on rejected events."""

import typer

app = typer.Typer(
    help="See why events were rejected, and count them once that is mended.", no_args_is_help=True
)
