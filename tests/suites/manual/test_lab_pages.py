"""The tutorial and the guides that need machines, followed in order on one lab."""

import pytest

from rackwright.lab.control import Lab

from manual_examples import LAB_PAGES, UPDATE, Reader


@pytest.fixture(scope="module")
def reader(lab_is_free, tmp_path_factory):
    yield Reader(tmp_path_factory.mktemp("home").resolve(), lab=True, update=UPDATE)
    Lab().down()


@pytest.mark.parametrize("page", LAB_PAGES, ids=lambda page: page.stem)
def test_the_commands_print_what_the_page_shows(reader, page):
    assert reader.follow(page)
