"""Chromium and Firefox behind the same few actions. Both are kept off the network, and open only local files."""

import shutil
import socket
from contextlib import contextmanager


class _Browser:
    def texts(self, selector):
        """The text of each element that the reader can see."""
        shown = f"[...document.querySelectorAll({selector!r})].filter(part => part.checkVisibility())"
        return self.run(f"{shown}.map(part => part.innerText)")


class Chromium(_Browser):
    """Through Playwright. It also checks that no page raised an error or asked for anything."""

    QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"

    @classmethod
    @contextmanager
    def start(cls, folder):
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=cls.QUIET.split())
            self, problems = cls(), []
            self.page = browser.new_context(offline=True).new_page()
            self.page.on("pageerror", lambda error: problems.append(error))
            self.page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
            yield self
        assert not problems

    def open(self, address, width):
        self.page.emulate_media(media="screen")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(address)

    def run(self, expression):
        return self.page.evaluate(expression)

    def press(self, selector, key):
        self.page.locator(selector).first.press("Control+v" if key == "Paste" else key)

    def type(self, selector, text):
        self.page.locator(selector).press_sequentially(text)

    def choose(self, selector, text):
        self.page.locator(selector).select_option(label=text)

    def print(self):
        self.page.emulate_media(media="print")
        printed = self.page.pdf()
        self.page.evaluate("dispatchEvent(new Event('beforeprint'))")
        return printed


class Firefox(_Browser):
    """Through Marionette, since Playwright drives only its own build. Its window is never under 500 pixels wide."""

    @classmethod
    @contextmanager
    def start(cls, folder):
        from marionette_driver.marionette import Marionette

        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1]
        self = cls()
        self.driver = Marionette(
            app="fxdesktop",
            bin=shutil.which("firefox-esr") or shutil.which("firefox"),
            port=port,
            headless=True,
            workspace=str(folder),
            gecko_log=str(folder / "gecko.log"),
            prefs={"network.dns.disabled": True, "network.proxy.type": 0},
        )
        try:
            self.driver.start_session()
            yield self
        finally:
            self.driver.cleanup()

    def open(self, address, width):
        self.driver.set_window_rect(width=width, height=800)
        self.driver.navigate(address)

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def press(self, selector, key):
        from marionette_driver.keys import Keys

        keys = {"Enter": Keys.RETURN, "Home": Keys.HOME, "ArrowRight": Keys.ARROW_RIGHT, "Paste": f"{Keys.CONTROL}v"}
        self.run(f"document.querySelector({selector!r}).focus()")
        actions = self.driver.actions.sequence("key", "keyboard")
        for part in keys[key]:
            actions.key_down(part)
        actions.perform()
        self.driver.actions.release()

    def type(self, selector, text):
        self.driver.find_element("css selector", selector).send_keys(text)

    def choose(self, selector, text):
        options = self.driver.find_elements("css selector", f"{selector} option")
        next(option for option in options if option.get_property("text") == text).click()
