"""Chromium and Firefox behind one small interface, for the tests and for benchmarks/page.py."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

# Notes every error, and what is sent to the loudspeaker: when, for how long, and how far in the first loud sample is.
WATCH = """() => {
  Object.assign(window, { complaints: [], played: [] });
  addEventListener("error", (event) => complaints.push(`${event.message} ${event.error?.stack}`));
  addEventListener("unhandledrejection", (event) => complaints.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => complaints.push(event.violatedDirective));
  // Firefox runs a test's scripts where the page's constants are out of scope.
  const parts = { review: () => review, editor: () => editor, clips: () => clips, byId: () => byId,
    saving: () => saving, data: () => data, Result: () => Result, Server: () => Server,
    SHORTEST_HEARD_S: () => SHORTEST_HEARD_S, SHORTEST_UNHEARD_S: () => SHORTEST_UNHEARD_S,
    SAME_STRETCH_S: () => SAME_STRETCH_S };
  for (const [name, get] of Object.entries(parts)) Object.defineProperty(window, name, { get, configurable: true });
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when, offset, length) {
    const rate = this.buffer.sampleRate;
    const [first, after] = [offset, offset + length].map((seconds) => Math.round(seconds * rate));
    window.samples = this.buffer.getChannelData(0).slice(first, after);
    played.push({ when, length, onset: samples.findIndex((x) => Math.abs(x) > 0.25) / rate });
    start.call(this, when, offset, length);
  };
}"""
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --disable-extensions --mute-audio --autoplay-policy=no-user-gesture-required"
)
FIREFOX_PREFERENCES = {
    "media.autoplay.default": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "layout.frame_rate": 30,
}


@contextmanager
def chromium(find, folder):
    """`find` gives the path of a program. Downloads go to `folder`."""
    options = webdriver.ChromeOptions()
    options.binary_location = find("chromium", "chromium-browser", "google-chrome")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(find("chromedriver"))) as driver:
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": f"({WATCH})()"})

        def resize(width, height):
            size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

        yield Browser(driver, resize, folder)


@contextmanager
def firefox(find, folder):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = find("firefox-esr", "firefox"), True
    options.add_argument("-headless")
    for name, value in (FIREFOX_PREFERENCES | {"browser.download.dir": str(folder)}).items():
        options.set_preference(name, value)
    geckodriver = find("geckodriver")
    with (
        silent_loudspeaker(find("pulseaudio"), folder) as environment,
        webdriver.Firefox(options, webdriver.FirefoxService(geckodriver, env=environment)) as driver,
    ):
        driver.script.add_preload_script(WATCH)

        def resize(width, height):
            size = {"width": width, "height": height}
            driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=size)

        yield Browser(driver, resize, folder)


@contextmanager
def silent_loudspeaker(pulseaudio, folder):
    """Firefox's audio clock stands still where there is no sound device. Gives the environment that finds one."""
    socket, home = folder / "pulse", str(folder / "home")
    modules = [
        "-L",
        "module-null-sink norewinds=1",
        "-L",
        f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
    ]
    command = [pulseaudio, "-n", "--exit-idle-time=-1", "--use-pid-file=no", *modules]
    os.mkdir(home)
    with subprocess.Popen(command, env={"HOME": home, "XDG_RUNTIME_DIR": home}, stderr=subprocess.DEVNULL) as server:
        try:
            until(socket.exists)
            yield os.environ | {"PULSE_SERVER": f"unix:{socket}"}
        finally:
            server.terminate()


def until(look, what=None):
    """Waits for `look` to give something true, and returns it."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if what else look}"
        time.sleep(0.05)
    return found


class Browser:
    def __init__(self, driver, resize, downloads):
        self.driver, self._resize, self._size, self.downloads = driver, resize, None, downloads

    def resize(self, *size):
        if size != self._size:
            self._resize(*size)
        self._size = size

    def run(self, script, *arguments):
        """Runs the body of an async function, once the page has drawn what it was asked to."""
        settled = "await new Promise(requestAnimationFrame);"
        return self.driver.execute_script(f"return (async () => {{ {settled} {script} }})()", *arguments)

    def get(self, expression, *arguments):
        return self.run(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.get("[...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def wait_for(self, selector, text):
        until(lambda: text in self.text(selector), lambda: f"{text!r} in {self.text(selector)!r}")

    def word(self, text):
        script = """const span = [...document.querySelectorAll("main span")]
            .find((x) => x.textContent === arguments[0]);
          await new Promise(requestAnimationFrame);
          span.scrollIntoView({ block: "center" });
          return span;"""
        return self.run(script, text)

    def click(self, selector):
        self.actions().click(self.driver.find_element("css selector", selector)).perform()

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys, holding=None):
        actions = self.actions().key_down(holding) if holding else self.actions()
        actions.send_keys(*keys)
        (actions.key_up(holding) if holding else actions).perform()

    def downloaded(self, pattern):
        """Waits for a download to end, and moves it out of the way of the next."""

        def whole():
            busy = [*self.downloads.glob("*.part"), *self.downloads.glob("*.crdownload")]
            return not busy and [path for path in self.downloads.glob(pattern) if path.stat().st_size]

        found = until(whole)[0]
        return found.rename(Path(tempfile.mkdtemp(dir=self.downloads), found.name))

    def point(self, seconds, below_top=None):
        """The place of a time in the close view: in the middle of the sound, or that far below its top."""
        script = """const { wave } = review; const box = wave.canvas.getBoundingClientRect();
          return [box.left + wave.x(arguments[0]), box.top + (arguments[1] ?? wave.floor / 2 + 10)].map(Math.round);"""
        return self.run(script, seconds, below_top)

    def drag(self, *points, by="mouse"):
        """One point makes a click."""
        builder = ActionBuilder(self.driver, mouse=PointerInput(by, by), duration=0)
        builder.pointer_action.move_to_location(*points[0]).pointer_down()
        for point in points[1:]:
            builder.pointer_action.move_to_location(*point)
        builder.pointer_action.pointer_up()
        builder.perform()
