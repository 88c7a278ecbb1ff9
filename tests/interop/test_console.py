"""The console in Debian's Chromium, against a real server. $SMEW_SCREENSHOTS names a folder for its pictures."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from harness import Smew
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN, Server

MARKUP = "<img src=x onerror=document.title='ran'>"
ODD_FIELD = '<b>"it\'s"</b>'
START = 1_767_225_600  # 2026-01-01
TRACE = "5b8efff798038103d269b633813fc60c"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=120_000)


def clock(seconds):
    return f"2026-01-01T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}Z"


def events(rng):
    for i in range(3000):
        seconds = int(rng.triangular(0, 86399, 50_000))
        yield {
            "ts": clock(seconds),
            "service": ["checkout", "search", "search", "accounts"][i % 4],
            "http": {
                "method": rng.choice(["GET", "GET", "POST"]),
                "route": rng.choice(["/cart", "/items/:id", "/login"]),
                "status": 503 if i % 50 == 0 else 200,
                "duration_ms": round(rng.lognormvariate(3, 1), 1),
            },
            "user": {"id": 2**60 + i, "country": rng.choice(["DE", "FR", "JP", "US"])},
            **({ODD_FIELD: MARKUP} if i % 500 == 0 else {}),
        }


def log_lines(rng):
    for seconds in sorted(rng.randrange(86400) for _ in range(2000)):
        yield f"{clock(seconds)} INFO served /items/{rng.randrange(99)} in {rng.randrange(80)} ms"
        if seconds % 9 == 0:
            yield f"{clock(seconds)} INFO session opened for user={rng.choice(['ada', 'lin'])}"
        if 50_000 < seconds < 58_000:
            yield f"{clock(seconds)} ERROR payment {rng.randrange(999)} failed: {MARKUP}"


def spans():
    def span(number, parent, name, start, length, status=0):
        begin = START * 10**9 + start * 10**6
        return {
            "traceId": TRACE,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{parent:016x}",
            "name": name,
            "status": {"code": status},
            "startTimeUnixNano": str(begin),
            "endTimeUnixNano": str(begin + length * 10**6),
        }

    services = {
        "gateway": [span(1, 0, "POST /checkout", 0, 120), span(2, 1, "check token", 2, 9)],
        "checkout": [
            span(5, 3, MARKUP, 50, 60, status=2),
            span(3, 1, "place order", 12, 104),
            span(4, 3, "SELECT cart", 15, 30),
        ],
    }
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": name}}]},
                "scopeSpans": [{"spans": own}],
            }
            for name, own in services.items()
        ]
    }


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    server = Server(Smew(tmp_path_factory.mktemp("console")))
    rng = random.Random(1)
    server.insert("events?ignore_errors=true", "\n".join([*map(json.dumps, events(rng)), "{" + MARKUP]))
    server.insert("wide", [{f"f{j:04}": i for j in range(i, 3000, 20)} for i in range(20)])
    assert server.post("/v1/logs/lines", "\n".join(log_lines(rng))).status == 200
    assert server.post("/v1/traces", spans()).status == 200
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, the security policy objects, or anything is asked of another host."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 760}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda said: said.type == "error" and "status of 4" not in said.text and faults.append(said.text)
        )
        page.on("request", lambda request: "//127.0.0.1:" not in request.url and faults.append(request.url))
        yield page
        assert page.locator("main img, main b").count() == 0
    assert faults == []


def sign_in(page, server, route):
    page.goto(f"http://127.0.0.1:{server.port}/#/{route}")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")


def picture(page, name):
    expect(page.locator(".waiting, [aria-busy=true]")).to_have_count(0)
    if folder := os.environ.get("SMEW_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def test_a_new_user_signs_in_and_drops_a_file(page, server):
    page.goto(f"http://127.0.0.1:{server.port}/")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    picture(page, "token")
    page.keyboard.type(TOKEN + "\n")
    expect(page.get_by_text(f"127.0.0.1:{server.port}/v1/tables/events")).to_be_visible()
    files = page.evaluate_handle("""() => { const t = new DataTransfer();
        t.items.add(new File(['{"a":1}\\n{oops\\n{"a":2}'], 'my <orders>.ndjson'));
        t.items.add(new File(['up\\n'], 'app.log')); return t; }""")
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    expect(page.get_by_role("listitem")).to_have_text(
        ["my <orders>.ndjson: 2 rows in my_orders_, and 1 rejected", "app.log: 1 line in the log lake"]
    )
    picture(page, "start")
    page.get_by_role("link", name="my_orders_").click()
    expect(page.get_by_text("2 rows")).to_be_visible()


def test_a_server_without_tokens_answers_its_own_page(page, serve):
    server = serve("--no-auth", token=None)
    page.goto(f"http://127.0.0.1:{server.port}/#/sql?q=SELECT+6*7")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("cell", name="42")).to_be_visible()
    assert server.query("SELECT 1", headers={"Origin": "http://127.0.0.1:1"}).status == 403


def test_tables_show_fields_with_fill_rates_and_top_values(page, loaded):
    sign_in(page, loaded, "tables")
    expect(page.get_by_role("row").filter(has_text="events")).to_contain_text("3,000")
    picture(page, "tables")
    page.get_by_role("link", name="events", exact=True).click()
    expect(page.get_by_role("row").filter(has_text=ODD_FIELD)).to_contain_text(f"VARCHAR 0.2%{MARKUP[:28]}")
    page.get_by_label("Values of service").press("Enter")
    expect(page.locator(".opened tr").first).to_have_text("search1,500 50%")
    picture(page, "fields")
    page.get_by_label(f"Values of {ODD_FIELD}").click()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_text("6 rows", exact=True)).to_be_visible()


def test_the_explorer_filters_by_value_and_time(page, loaded):
    sign_in(page, loaded, "explore?table=events")
    expect(page.get_by_text("3,000 rows")).to_be_visible()
    page.get_by_role("button", name="checkout").first.click()
    expect(page.get_by_text("750 rows")).to_be_visible()
    page.get_by_label("Record 2", exact=True).press("Enter")
    (newest,) = loaded.rows("SELECT user.id FROM events WHERE service = 'checkout' ORDER BY ts DESC LIMIT 1 OFFSET 1")
    expect(page.locator(".record")).to_contain_text(str(newest[0]))
    picture(page, "explore")
    page.get_by_label("Not this user.id").press("Enter")
    expect(page.get_by_text("749 rows")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("750 rows")).to_be_visible()

    box = page.locator(".u-over").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 20, steps=3)
    page.mouse.up()
    expect(page.get_by_label("Range")).to_have_value("custom")
    page.get_by_label("From, UTC").fill("2026-01-01T01:00")
    page.keyboard.press("Enter")
    page.get_by_label("To", exact=True).fill("2026-01-01T09:00")
    page.keyboard.press("Enter")
    ((count,),) = loaded.rows("SELECT count(*) FROM events WHERE service = 'checkout' AND hour(ts) BETWEEN 1 AND 8")
    expect(page.get_by_text(f"{count} rows", exact=True)).to_be_visible()


def replace_sql(page, text):
    page.get_by_label("SQL").press("Control+a")
    page.keyboard.insert_text(text)


def test_sql_completes_runs_charts_exports_and_shares(page, loaded):
    page.emulate_media(color_scheme="dark")
    sign_in(page, loaded, "tables")
    page.get_by_role("link", name="SQL").press("Enter")
    expect(page.get_by_label("SQL")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("FROM events SELECT hour(ts), count(*) AS requests, avg(http.dur")
    while not page.get_by_role("option").count():  # the names may still be on their way
        page.keyboard.press("Control+Space")
        page.wait_for_timeout(300)
    page.get_by_role("option", name="http.duration_ms").click()
    page.keyboard.type(") AS ms GROUP BY 1 ORDER BY 1")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("24 rows")
    with page.expect_download() as started:
        page.get_by_role("button", name="Export CSV").click()
    assert len(Path(started.value.path()).read_text().splitlines()) == 25
    page.get_by_role("button", name="Chart").click()
    expect(page.locator(".u-legend")).to_contain_text("requests")
    picture(page, "sql")
    page.get_by_role("button", name="Share").click()
    assert "avg%28http.duration_ms%29" in page.get_by_label("Link to this query").input_value()

    page.goto(f"http://127.0.0.1:{loaded.port}/#/sql?q=DROP+TABLE+events")
    expect(page.get_by_label("SQL")).to_have_text("DROP TABLE events")
    replace_sql(page, f'SELECT range + 9007199254740993 AS "{MARKUP}", range AS "1" FROM range(10000000)')
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("status")).to_contain_text("The first 10,000 rows")
    expect(page.get_by_role("row").nth(1)).to_have_text("90071992547409930")
    expect(page.get_by_role("columnheader")).to_have_text([MARKUP, "1"])
    replace_sql(page, "SELECT servise FROM events")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("service")


def test_logs_show_templates_lines_and_drift(page, loaded):
    sign_in(page, loaded, "logs")
    expect(page.locator(".sparkline")).to_have_count(3)
    page.get_by_role("row").filter(has_text="payment").get_by_role("button").click()
    expect(page.locator(".lines li").first).to_contain_text(MARKUP)
    picture(page, "logs")
    page.get_by_label("Severity").select_option("error")
    expect(page.locator(".sparkline")).to_have_count(1)
    page.get_by_role("button", name="Drift").click()
    expect(page.get_by_role("row").filter(has_text="session opened for user= <*>")).to_contain_text("new")
    picture(page, "drift")


def test_a_trace_is_a_waterfall(page, loaded):
    sign_in(page, loaded, "traces")
    page.get_by_role("link", name="POST /checkout").click()
    expect(page.locator(".waterfall tbody td:nth-child(2)")).to_have_text(
        ["POST /checkout", "check token", "place order", "SELECT cart", f"{MARKUP} error"]
    )
    whole, failed = (page.locator(".span").nth(i).bounding_box() for i in (0, 4))
    assert failed["width"] == pytest.approx(whole["width"] / 2, abs=1)
    assert failed["x"] - whole["x"] == pytest.approx(whole["width"] * 50 / 120, abs=1)
    page.get_by_label("Span 5").click()
    expect(page.locator(".record")).to_contain_text(TRACE)
    picture(page, "trace")


def test_rejects_have_their_reasons(page, loaded):
    sign_in(page, loaded, "rejects")
    page.get_by_role("row").filter(has_text="expected a key").get_by_role("button").click()
    expect(page.locator(".lines")).to_contain_text("line 3001")
    expect(page.locator(".lines")).to_contain_text("{" + MARKUP)
    page.get_by_role("button", name="Dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 21, 25)")
    picture(page, "rejects")


def test_3000_columns_put_no_more_on_the_page_than_a_few(page, loaded):
    sign_in(page, loaded, "tables?table=wide")
    expect(page.get_by_text("Fields 1–50 of 3,000")).to_be_visible()
    page.get_by_label("Find a field").fill("f2999")
    expect(page.locator("tbody tr")).to_contain_text(["5%19"])
    page.get_by_role("link", name="Explore").last.click()
    expect(page.get_by_role("columnheader")).to_have_count(8)
    page.goto(f"http://127.0.0.1:{loaded.port}/#/sql?q=FROM+wide")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("Columns 1–40 of 3,000")).to_be_visible()
    assert page.locator("*").count() < 3000
