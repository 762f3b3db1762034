import pytest

from emulated import image
from emulated.machine import Login, Machine, Setup
from harness import NOBODY


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives a machine with that setup. One is on at a time, and it stays on until another is asked for."""
    built = image.build(tmp_path_factory.mktemp("emulated"))
    machine = None

    def machine_with(setup):
        nonlocal machine
        if machine and machine.setup != setup:
            machine.switch_off()
        if not machine or not machine.is_on():
            machine = Machine(built, setup)
        return machine

    yield machine_with
    if machine:
        machine.switch_off()


@pytest.fixture
def machine(boot, request):
    """With the test module's SETUP, if it has one."""
    return boot(getattr(request.module, "SETUP", Setup()))


@pytest.fixture
def guest_root(machine):
    return Login(machine, 0)


@pytest.fixture
def guest_user(machine):
    return Login(machine, NOBODY)


@pytest.fixture(params=["root", "user"])
def guest(request):
    return request.getfixturevalue(f"guest_{request.param}")
