"""The `mcp` door."""

import click


@click.command()
def mcp() -> None:
    """Serve memory to an MCP client on stdio."""
    raise click.ClickException("The MCP server is not built yet.")
