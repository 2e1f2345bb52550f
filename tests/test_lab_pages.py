"""The two pages in a real browser. CHROMIUM names its program, where that is not on PATH."""

import os
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest
from chains import draws_of, normal_chains
from models import EXAMPLES
from playwright.sync_api import expect, sync_playwright

import bugs2x
from bugs2x.results.comparison import Comparison
from bugs2x.results.result import Result

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</pre></script><img src=x onerror=alert(1)> {{ 1 + 1 }}"
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (...colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const hasText = (e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  return Math.min(...[...document.querySelectorAll("main *")].filter(hasText).map((e) => {
    const back = light(...behind(e)), front = light(getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"]);
    return Math.max(back / front, front / back);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed; .ci/lab-setup installs it")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=program, args=QUIET))
        browser.close()


@contextmanager
def opened(browser, path, width=1400, scheme="light"):
    """On leaving, the page must have made no complaint and no request."""
    page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
    events = []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert events == [path.as_uri()]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    model = folder / "a<b>.bug" if os.name == "posix" else folder / "a.bug"
    model.write_text(f"# {MARKUP}\n" + (EXAMPLES / "prediction/binomial.bug").read_text())
    data = {"N": 10, "n": 2, "y": [2, 3]}
    wrong = bugs2x.run(model, data=data | {"y": [5, 6]}, engine="jags", seed=1)
    bugs2x.compare(model, data=data, engines="jags", others={MARKUP: wrong}, seed=1, output=folder / "report.html")
    bugs2x.explain(model, data=data, output=folder / "lesson.html")
    bugs2x.explain(EXAMPLES / "seeds/seeds.bug", data=EXAMPLES / "seeds/seeds.data.txt", output=folder / "seeds.html")
    return folder


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [400, 1400])
@pytest.mark.parametrize("name", ["report.html", "lesson.html"])
def test_readable_and_self_contained(browser, pages, name, width, scheme):
    with opened(browser, pages / name, width, scheme) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (background == "rgb(255, 255, 255)") == (scheme == "light")
        expect(page.locator("pre").first).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)


def test_the_report_opens_with_the_verdict_and_draws_each_node(browser, pages):
    with opened(browser, pages / "report.html") as page:
        expect(page.locator("main > :nth-child(2).bad")).to_contain_text("disagrees with exact and jags")
        expect(page.locator("#node-theta h4")).to_contain_text("theta ~ Beta(6, 16)")
        expect(page.locator("#node-theta .density path:not(.axis)")).to_have_count(3)
        expect(page.locator("#node-theta .traces .trace")).to_have_count(8)
        expect(page.locator("#node-theta .autocorrelation path:not(.axis)")).to_have_count(2)
        expect(page.locator("[id='node-y.next'] .bars rect")).to_have_count(22)
        expect(page.locator("#speed tbody tr")).to_have_count(2)
        expect(page.locator("#reproduce")).to_contain_text("--seed 1")
        expect(page.locator("#reproduce")).to_contain_text("JAGS 4")


def test_pointing_lights_up_the_counterparts(browser, pages):
    with opened(browser, pages / "seeds.html") as page:
        page.locator("#bugs [data-of]", has_text="dgamma").hover()
        expect(page.locator("#program .lit")).to_have_text(["real<lower=0> tau;", "tau ~ gamma(0.001, 0.001);"])
        expect(page.locator("#graph .lit")).to_have_text("tau")
        expect(page.locator("#why > :visible")).to_contain_text("<lower=0>")
        page.locator("#program .line", has_text="binomial").hover()
        expect(page.locator("#bugs .lit")).to_have_text("germinated[i] ~ dbin(p[i], sown[i])")
        page.locator("#graph .node", has_text="sigma").click()
        page.locator("#bugs [data-of]").first.hover()
        expect(page.locator("#bugs .lit")).to_have_text("sigma <- 1 / sqrt(tau)")
        page.keyboard.press("Escape")
        expect(page.locator(".lit")).to_have_count(0)
        page.locator("#bugs [data-of]", has_text="b.root ~").focus()
        expect(page.locator("#graph .lit")).to_have_text("b.root")


def test_hundreds_of_nodes_stay_small_and_quick(browser, tmp_path):
    rng = np.random.default_rng(1)
    results = {name: Result(draws_of({"x": normal_chains(rng, 400, draws=250)})) for name in ("jags", "stan", "pymc")}
    Comparison(results, {}).save(path := tmp_path / "report.html")
    assert path.stat().st_size < 1_000_000
    start = time.perf_counter()
    with opened(browser, path) as page:
        assert time.perf_counter() - start < 5
        assert page.locator(".plot:has(svg)").count() < 30
        page.fill("#filter", "x[39")
        expect(page.locator("#nodes tbody tr:visible")).to_have_count(11)
        page.click("a:text('x[399]')")
        expect(page.locator("[id='node-x[399]'] .density")).to_be_in_viewport()
