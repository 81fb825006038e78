#!/usr/bin/python3
"""Makes docs/report.png again: the top of the demo's report.

Usage: tests/report/screenshot.py [PROGRAM]. It needs Debian's chromium, chromium-driver,
python3-selenium, pngquant and fonts-inter.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WIDTH = 1280


def main():
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import chromium, resize

    program = sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/release/bin/shakedown"
    with tempfile.TemporaryDirectory() as folder, chromium(WIDTH) as driver:
        subprocess.run([program, "demo", "-o", folder], check=True, capture_output=True)
        driver.get(Path(folder, "report.html").as_uri())
        bottom = "return document.getElementById('map').getBoundingClientRect().bottom"
        resize(driver, WIDTH, round(driver.execute_script(bottom)) + 14)
        whole = driver.get_screenshot_as_png()
    small = subprocess.check_output(["pngquant", "--nofs", "-"], input=whole)
    (ROOT / "docs/report.png").write_bytes(small)


if __name__ == "__main__":
    main()
