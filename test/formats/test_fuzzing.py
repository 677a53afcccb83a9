from itertools import islice

import pytest

from cloudattention_core.errors import InputError
from support import fuzzing


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", fuzzing.TARGETS)
def test_a_mutated_file_is_parsed_or_refused(tmp_path, name):
    refused_count = 0
    for parse in islice(fuzzing.generate_cases(name, tmp_path), 150):
        try:
            parse()
        except InputError:
            refused_count += 1
    assert 0 < refused_count < 150
