"""`ain completion`."""

from __future__ import annotations

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that lets a shell complete `ain`.

    \b
    bash, in ~/.bashrc:                  eval "$(ain completion bash)"
    zsh, in ~/.zshrc after compinit:     eval "$(ain completion zsh)"
    fish, in ~/.config/fish/config.fish: ain completion fish | source
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "ain", "_AIN_COMPLETE", f"{shell}_source")
