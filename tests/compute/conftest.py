import pytest

from compute.device import Device, describe, is_gpu
from compute.selection import list_hardware, open_device
from compute.tiling import GPU, NARROW_CPU


def _cases():
    hardware = list_hardware()
    cases = [pytest.param((each, None), id=describe(each)) for each in hardware]
    # Other machines' tile shapes run here too, so that they are right before they meet their hardware.
    for each in [each for each in hardware if not is_gpu(each)][:1]:
        cases += [pytest.param((each, NARROW_CPU), id="narrow tiles"), pytest.param((each, GPU), id="GPU tiles")]
    return cases or [pytest.param((None, None), id="no device")]


@pytest.fixture(scope="session", params=_cases())
def device(request):
    hardware, tiling = request.param
    assert hardware is not None, "no OpenCL device: run `fractor doctor`"
    return Device(hardware, tiling) if tiling else open_device(hardware)
