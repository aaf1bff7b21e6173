"""Commands that fit and use a mode choice model."""

import typer

app = typer.Typer(help="Who takes which mode of transport, from a travel survey.", no_args_is_help=True)
