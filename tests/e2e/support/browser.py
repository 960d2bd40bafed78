"""Headless Chromium, for the tests of pages."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    """One window, which can reach only 127.0.0.1 and files."""

    def __init__(self):
        programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
        if None in programs:
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop("chromium and chromedriver are not on PATH")
        options = webdriver.ChromeOptions()
        options.binary_location = programs[0]
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(programs[1]), options=options)

    def open(self, url, width=1280, height=900, scheme="light"):
        self.driver.get("about:blank")
        self.errors()
        self.emulate(width, height, scheme)
        self.driver.get(url)

    def emulate(self, width, height, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        """The text of each matching element that can be seen."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(n => n.checkVisibility()).map(n => n.textContent)", selector)

    def until_text(self, selector, *wanted, seconds=20):
        """Waits until the matching elements hold every wanted text."""
        def whole():
            return "\n".join(self.texts(selector))
        wait_for(lambda: all(part in whole() for part in wanted), seconds,
                 lambda: f"{wanted} in {whole()!r}; {self.errors()}")

    def errors(self):
        """What the console has complained of since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()
