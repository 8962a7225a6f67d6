"""The user's code, as a worker sees it: a function or a command."""
