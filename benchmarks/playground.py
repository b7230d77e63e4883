"""How smoothly the playground trains in real Chromium, and how soon it learns the spiral."""

import re
import shutil
import subprocess
import sys

from playwright.sync_api import Page, sync_playwright

SECONDS = 3
CASES = {
    **{f"spiral, seed {seed}": f"seed={seed}" for seed in range(3)},
    "films, three targets": "table=films",
    "spiral, the largest network": "hidden=[12,12,12,12,12,12]&learning_rate=0.01",
}

# An update counts once the page has drawn it. The loop waits for a screen refresh between two.
_PLAY = """async (seconds) => {
    const element = (id) => document.getElementById(id);
    const result = { updates: 0, learned: null };
    const start = performance.now();
    new MutationObserver(() => {
        result.updates += 1;
        if (parseFloat(element("score").textContent) >= 95) {
            result.learned ??= (performance.now() - start) / 1000;
        }
    }).observe(element("epoch"), { childList: true });
    element("play").click();
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return result;
}"""


def measure(page: Page, address: str) -> tuple[float, float | None]:
    page.goto(address)
    page.wait_for_selector(".node")
    result = page.evaluate(_PLAY, SECONDS)
    return result["updates"] / SECONDS, result["learned"]


def report(address: str) -> None:
    print("| Case | Updates a second | Seconds to 95% test accuracy |\n|---|--:|--:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        for name, query in CASES.items():
            rate, learned = measure(page, f"{address}?{query}")
            print(f"| {name} | {rate:.0f} | {f'{learned:.2f}' if learned else '-'} |")


def main() -> None:
    command = [sys.executable, "-m", "nudgenet", "playground", "--port=0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = server.stderr or ()
            report(next(found[0] for line in lines if (found := re.search("http.*/", line))))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
