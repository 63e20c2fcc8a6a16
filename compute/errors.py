class DeviceError(RuntimeError):
    """No OpenCL device can do the work. The message names the fix."""
