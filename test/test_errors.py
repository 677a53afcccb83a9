import pytest

from cloudattention_core.errors import InputError, describe_error, translate_parse_errors
from cloudattention_core.formats import messages


class PanicException(BaseException):
    pass


@pytest.mark.parametrize("error", [KeyError("a"), PanicException("a")])
def test_a_librarys_failure_is_blamed_on_the_file(error):
    with (
        pytest.raises(InputError, match=r"a\.laz is truncated"),
        translate_parse_errors("a.laz", "LAZ"),
    ):
        raise error


def test_a_bug_in_this_package_is_not_blamed_on_the_file():
    with pytest.raises(AttributeError) as raised, translate_parse_errors("a.laz", "LAZ"):
        messages.get_stamp(None)
    assert describe_error(raised.value).startswith("internal error at messages.py")


def test_a_gpu_failure_is_named():
    assert describe_error(RuntimeError("CUDA error: launch failed")).startswith("GPU failure")
