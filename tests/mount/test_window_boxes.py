"""Bringing back one place of a Minecraft world in the window."""

import pytest

from region_files import chunk, read_folder, write_folder
from support import tractfs
from tracked import track
from trees import write_tree
from window import PHONE, browser, open_page, serve  # noqa: F401

CORNERS = {(x, z): chunk("wilderness") for x in (-32, 31) for z in (-32, 31)}
BUILT = CORNERS | {(-5, 3): chunk("house"), (9, 9): chunk("field")}
GRIEFED = CORNERS | {(-5, 3): chunk("ashes"), (9, 9): chunk("harvest")}

# Where a block is on the screen. The map's unit is a region, and it starts at the region -1, -1.
BLOCK_ON_SCREEN = """
const point = new DOMPoint(arguments[0] / 512 + 1, arguments[1] / 512 + 1)
    .matrixTransform(document.querySelector(".map").getScreenCTM());
return [Math.round(point.x), Math.round(point.y)];
"""


@pytest.fixture
def nether(work):
    folder = write_tree(work / "server/world", {"level.dat": "level"}) / "DIM-1/region"
    write_folder(folder, BUILT)
    track(work / "server", name="server")
    tractfs("pin", "server", "--at", "now", "built")
    write_folder(folder, GRIEFED)
    tractfs("save", "server", "griefed")
    return folder


@pytest.fixture
def page(nether, open_page):  # noqa: F811
    opened = open_page("server")
    opened.click("Map")
    opened.see("drag a box")
    return opened


def drag(page, start, end):
    from selenium.webdriver.common.actions.action_builder import ActionBuilder
    actions = ActionBuilder(page.browser, duration=0)
    actions.pointer_action.move_to_location(*page.script(BLOCK_ON_SCREEN, *start)).pointer_down()
    actions.pointer_action.move_to_location(*page.script(BLOCK_ON_SCREEN, *end)).pointer_up()
    actions.perform()


def test_a_dragged_box_shows_when_it_changed_comes_back_and_is_undone(page, nether):
    drag(page, (-40, 88), (-104, 24))
    page.see("When -112,16,-33,95 changed")
    page.click("Zoom to the box")
    drag(page, (-88, 40), (-56, 72))
    page.see("When -96,32,-49,79 changed")
    assert [text.split()[0] for text in page.texts("dialog tbody tr")] == ["“griefed”", "“built”"]
    assert page.accessibility_faults() == []
    page.click("Bring back “built”")
    page.see("1 chunk in -96,32,-49,79 will change")
    page.click("Bring it back")
    page.see("You took the box -96,32,-49,79 back")
    assert read_folder(nether) == GRIEFED | {(-5, 3): BUILT[-5, 3]}
    page.click("Undo")
    page.see("Undone")
    assert read_folder(nether) == GRIEFED


def test_a_box_can_be_typed_and_brought_back_by_the_keyboard_on_a_phone(page, nether):
    page.resize(PHONE)
    page.type("Box", "150, 64, 150\n")
    page.see("is not a box")
    page.type("Box", "150.5, 150, 144, 159\n")
    page.see("When 144,144,159,159 changed")
    assert page.script("const body = document.querySelector('.dialog-body');"
                       "return body.scrollWidth <= body.clientWidth")
    page.press(*["TAB"] * 5)
    assert "built" in page.focused()
    page.press("ENTER")
    page.see("1 chunk in")
    page.press("ENTER")
    page.see("You took the box")
    assert read_folder(nether) == GRIEFED | {(9, 9): BUILT[9, 9]}
