import threading

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import farout
from farout.methods.columns.fences import Fences
from farout.threads import serial_blas

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.info(), reason="This BLAS has no setting for threads.")


@pytest.fixture
def two_threads():
    with BLAS.limit(limits=2):
        yield


def blas_threads():
    """The least, since SciPy's own BLAS, which farout does not use, may be loaded too."""
    return min(each["num_threads"] for each in BLAS.info())


def test_blas_is_serial_while_farout_works_and_is_then_as_the_user_set_it(monkeypatch, two_threads):
    seen = []

    def spy(owner, name):
        work = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: seen.append(blas_threads()) or work(*args))

    spy(farout.IQR, "fit")
    spy(Fences, "judge")
    spy(Fences, "score")
    assert farout.scan(np.arange(9.0), "iqr").scores.argmax() == 0
    farout.fit(np.arange(9.0), "iqr").score(np.arange(3.0))
    with pytest.raises(farout.InputError):
        farout.scan([1.0, 2.0], "iqr")
    assert blas_threads() == 2
    assert set(seen) == {1}


def test_overlapping_callers_leave_the_setting_as_it_was(two_threads):
    inside, leave = threading.Event(), threading.Event()

    @serial_blas()
    def work():
        inside.set()
        leave.wait(10)

    with serial_blas():
        (other := threading.Thread(target=work)).start()
        inside.wait(10)
    leave.set()
    other.join()
    assert blas_threads() == 2
