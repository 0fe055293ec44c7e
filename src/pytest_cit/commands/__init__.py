"""The subcommands. Each module has ``configure(parser)`` and ``run(arguments) -> int``."""
