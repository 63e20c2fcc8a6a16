class UserError(Exception):
    """The user's input or set-up is at fault. The message names the cause and the fix; the exit status is 2."""
