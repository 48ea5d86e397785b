"""The web console in Chromium, as a user sees it: by roles, labels and texts."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from tests.support.server import Server
from tests.support.waiting import TIMEOUT_SECONDS

CHROMIUM = shutil.which("chromium")
OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFF_THE_NETWORK])


class Console:
    """Opens the server's link. `faults` gathers script errors and requests to other servers."""

    def __init__(self, server: Server, page: Page) -> None:
        self.server = server
        self.page = page
        self.faults: list[str] = []
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(server.url) or self.faults.append(request.url))
        page.goto(server.link)

    @property
    def front(self) -> Locator:
        """The uppermost dialog, or else the page."""
        return self.page.locator("dialog, body:not(:has(dialog)) main").last

    def open(self, section: str) -> None:
        self.page.get_by_role("navigation", name="Main").get_by_role("link", name=section).click()

    def button(self, name: str, within: Locator | None = None) -> Locator:
        scope = within or self.front
        return scope.get_by_role("button", name=name, exact=True).or_(scope.get_by_role("link", name=name, exact=True))

    def click(self, *names: str) -> None:
        for name in names:
            self.button(name).click()

    def confirm(self, name: str, within: Locator | None = None) -> None:
        self.button(name, within).first.click()
        self.button(name, self.page.get_by_role("dialog").last).click()

    def field(self, label: str) -> Locator:
        return self.front.get_by_label(label, exact=True)

    def fill(self, values: dict[str, str | bool]) -> None:
        for label, value in values.items():
            field = self.field(label)
            if isinstance(value, bool):
                field.set_checked(value)
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)

    def search(self, pattern: str) -> None:
        self.field("Name or description").fill(pattern)
        self.page.keyboard.press("Enter")

    def card(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, text: str) -> Locator:
        return self.front.get_by_role("row").filter(has_text=text)

    def shows(self, *texts: str) -> None:
        for text in texts:
            expect(self.front).to_contain_text(text)

    def download(self, button: str) -> Path:
        """Returns when the page is done with the answer."""
        with self.page.expect_download() as download:
            self.click(button)
        self.shows("Downloaded")
        return download.value.path()
