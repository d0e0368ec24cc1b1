import pytest

pytestmark = pytest.mark.slow

PAINTED = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"""
CUT_OFF = """[...document.querySelectorAll(".scrolls")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.ariaLabel)"""
PAGES = ["new/baseline.html", "old-vs-new/regression.html"]


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (840, "light"), (360, "dark")])
def test_a_page_draws_its_charts_offline_and_fits_the_screen(browser, hostile, name, width, scheme):
    url = (hostile.reports / name).as_uri()
    with browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.goto(url)
        assert page.locator(".verdict h2").bounding_box()["y"] < 300
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.wait_for_timeout(500)

        canvases = page.locator("canvas").all()
        assert len(canvases) > 5 and all(canvas.evaluate(PAINTED) for canvas in canvases)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(CUT_OFF) == []
        is_dark = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128")
        assert is_dark == (scheme == "dark")
        assert (requests, complaints) == ([url], [])


def test_the_verdict_and_transcripts_need_neither_script_nor_mouse(browser, hostile):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto((hostile.reports / PAGES[1]).as_uri())
        assert page.get_by_role("heading", name="Regressed", exact=True).is_visible()
        scenario = page.locator("#scenarios > details").nth(1)
        before, after = (scenario.get_by_text(f"{hostile.said}-answer").nth(side) for side in (0, 1))
        assert not before.is_visible()
        scenario.locator("summary").first.press("Enter")
        assert before.bounding_box()["x"] + before.bounding_box()["width"] < after.bounding_box()["x"]


def test_a_folded_table_labels_each_figure(browser, hostile):
    with browser.new_page(viewport={"width": 360, "height": 800}) as page:
        page.goto((hostile.reports / PAGES[0]).as_uri())
        cells = page.locator("#tools tbody tr").first.locator("td")
        labels = cells.evaluate_all("all => all.map(each => getComputedStyle(each, '::before').content)")
        assert list(zip(labels, cells.all_inner_texts(), strict=True))[:2] == [('"Calls"', "24"), ('"Failed"', "3")]


def test_the_policy_stops_a_script_that_got_into_a_page(browser, hostile, tmp_path):
    planted = "<script>document.title = 'ran'</script></body>"
    html = (hostile.reports / PAGES[0]).read_text(encoding="utf-8")
    (tmp_path / "page.html").write_text(html.replace("</body>", planted), encoding="utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert page.title().endswith("tracegrade")
