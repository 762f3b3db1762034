"""With kernel.perf_user_access=0, the kernel's default, reading a counter's register would be SIGILL."""
from emulated.machine import MOST_OF_OUR_OWN, SHORTCUTS, Setup

SETUP = Setup(user_access=0)


def test_a_loop_reads_its_length_plus_a_constant(guest):
    [constant] = guest.usual_surpluses(SHORTCUTS, ["instructions:u"], [2, 2_000, 500_000])["instructions:u"]
    assert 0 < constant < MOST_OF_OUR_OWN


def test_it_is_read_with_a_system_call(guest_root):
    results = guest_root.measure_self("loops", SHORTCUTS, "instructions:k", *[2_000] * 5)
    assert min(result["instructions:k"]["value"] for result in results) > 100
