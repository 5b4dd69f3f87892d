import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser(program):
    """Per module, since Playwright keeps an event loop running on this thread."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A script error or a breach of the content policy fails the test. `page.fetched` lists addresses."""
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(120_000)
        page.fetched = []
        page.on("request", lambda request: page.fetched.append(request.url))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda note: "Content Security" in note.text and problems.append(note.text))
        yield page
        assert not problems
