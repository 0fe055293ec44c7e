"""The subcommands. Each module has ``configure(parser)`` and ``run(arguments) -> int``."""

#: Exit statuses, as pytest has them.
INTERRUPTED, USAGE_ERROR = 2, 4
