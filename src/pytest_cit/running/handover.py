"""Where a job's process, or an xdist worker, finds its job.

Not an environment variable: that has a size limit, and a pytest that a test starts would
inherit it.
"""

#: A pickled Job with, for a worker, the place of the process that started it. It is set before
#: pytest starts, and taken by the plugin.
job: bytes | None = None
