import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import Error, expect

from nudgenet.examples.tables import houses

expect.set_options(timeout=30_000)


def pytest_collection_modifyitems(config, items):
    """Driving Firefox takes several times as long as driving Chromium."""
    if not config.getoption("all_in_firefox"):
        items[:] = [
            item for item in items if "[firefox" not in item.name or "priced_rows" in item.name
        ]


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    """A playground that the command started, on a small table of its own."""
    table = tmp_path_factory.mktemp("playground") / "given.csv"
    table.write_text("age,height\n" + "".join(f"{n % 17},{80 + n % 17 * 5.5}\n" for n in range(60)))
    command = [sys.executable, "-m", "nudgenet", "playground", table, "--port=0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search("http.*/", line)))
        finally:
            server.terminate()


@pytest.fixture(scope="package")
def sales(tmp_path_factory):
    """A file with its prices in dollars, and not in the last column."""
    path = tmp_path_factory.mktemp("sales") / "sales.csv"
    table = houses(240).select("size", "price", "bedrooms", "location")
    table.with_columns(price="$" + table["price"].cast(str)).write_csv(path)
    return path


@pytest.fixture(scope="module")
def firefox(playwright, pytestconfig):
    """The system's own Firefox, driven over WebDriver BiDi."""
    give_up = pytest.fail if pytestconfig.getoption("require_browser") else pytest.skip
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        give_up("No Firefox for the browser tests. On Debian, install firefox-esr.")
    # The panel that opens after a download would take the keyboard from the page.
    prefs = {"browser.download.alwaysOpenPanel": False, "browser.download.panel.shown": True}
    with playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=prefs
    ) as launched:
        try:
            launched.new_context().close()
        except Error as error:
            give_up(f"This Playwright cannot drive this Firefox; use the pinned one. {error}")
        yield launched


class Playground:
    """The page, as a person would use it. Whatever is not here is the Playwright page's own."""

    def __init__(self, page, address):
        self.page, self.address = page, address

    def __getattr__(self, name):
        return getattr(self.page, name)

    def visit(self, query=""):
        self.page.goto(f"{self.address}?{query}")
        self.locator(".node, .handle, #empty h2, #fitting h2").locator(
            "visible=true"
        ).first.wait_for()

    def control(self, name):
        return self.get_by_label(name, exact=True)

    def retype(self, name, text):
        """In Firefox, `fill` adds to a number instead of replacing it."""
        self.control(name).press("ControlOrMeta+a")
        self.keyboard.type(text)

    def press(self, name):
        self.get_by_role("button", name=name, exact=True).click()

    def drop(self, name, text, on="body"):
        self.locator(on).evaluate(
            """(element, [name, text]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], name));
                element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
            }""",
            [name, text],
        )

    def open_file(self, path):
        self.locator("#open-file input").set_input_files(path)

    def download(self, name, path):
        with self.expect_download() as download:
            self.get_by_role("link", name=name).click()
        download.value.save_as(path)
        return path

    def numbers(self, selector):
        texts = self.locator(selector).all_inner_texts()
        return [
            float(re.sub(r"[^-\d.e]", "", text.replace("\N{MINUS SIGN}", "-"))) for text in texts
        ]

    def boxes(self, selector):
        """Left, top, right and bottom, of those that show."""
        return self.locator(selector).evaluate_all(
            """all => all.map((each) => each.getBoundingClientRect())
                .filter((box) => box.width)
                .map((box) => [box.left, box.top, box.right, box.bottom])"""
        )

    def overlaps(self, selector):
        boxes = self.boxes(selector)
        assert len(boxes) > 1
        return [
            (a, b)
            for index, a in enumerate(boxes)
            for b in boxes[:index]
            if min(a[2], b[2]) - max(a[0], b[0]) > 1 and min(a[3], b[3]) - max(a[1], b[1]) > 1
        ]

    @property
    def notices(self):
        return self.locator(".notice")

    @property
    def scrolls_sideways(self):
        return self.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.fixture(
    scope="module",
    params=[(name, width) for name in ("browser", "firefox") for width in (1280, 390)],
    ids=lambda each: f"{each[0].replace('browser', 'chromium')}-{each[1]}",
)
def window(request):
    """One for all the tests, since Firefox is slow to open another."""
    name, width = request.param
    touch = {"has_touch": width < 500} if name == "browser" else {}
    size = {"width": width, "height": 800}
    with request.getfixturevalue(name).new_context(viewport=size, **touch) as context:
        yield context.new_page()


@pytest.fixture
def playground(window, address):
    """A refused request logs an error in the console, so only exceptions fail a test."""
    errors = []

    def note(error):
        errors.append(error)

    window.on("pageerror", note)
    shown = Playground(window, address)
    yield shown
    window.remove_listener("pageerror", note)
    assert not errors
    assert not shown.scrolls_sideways
