import uuid

from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_usable
from tests.browser.playing import button, expect_score, expect_step, follow
from tests.browser.test_organize import sign_in
from tests.harness.site import ended


def test_a_file_of_questions_is_previewed_loaded_and_played_on_a_running_site(page, site):
    name = f"quiz-{uuid.uuid4().hex[:8]}"
    rows = [f"{name}: what is {n} + 0.5? {MARKUP};{n},5" for n in range(10)]
    content = "\n".join(["Sum;Result", *rows]).encode()
    sign_in(page, site.manage("addorganizer", f"{name}@example.org"))
    page.get_by_role("link", name="Benchmarks").click()
    follow(page.get_by_role("link", name="Load questions"))
    page.fill("#questions [name=name]", name)
    page.set_input_files("[name=file]", {"name": "sums.csv", "mimeType": "text/csv", "buffer": content})
    page.select_option("[name=grader]", "number")
    page.fill("#questions [name=question]", "sum")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("no column 'answer', only 'Sum', 'Result'")
    page.fill("#questions [name=answer]", "Result")
    page.get_by_role("button", name="Preview").dblclick()
    expect(page.locator("#preview")).to_contain_text("8 for rounds and 2 for practice")
    right = page.locator("#preview code").first.inner_text().replace(",", ".")
    for answer, verdict in (("99", "Wrong"), (right, "Right")):
        page.fill("#try-1", answer)
        page.press("#try-1", "Enter")
        expect(page.locator("output").first).to_contain_text(verdict)
    assert_usable(page)
    page.get_by_role("button", name="Load", exact=True).dblclick()
    expect(page.get_by_role("heading", name=f"{name}-v1")).to_be_visible()
    assert_usable(page)

    # The worker has been running since before the set existed, and the agent's process never learns of it.
    keys = f'slug = "{name}"\ntitle = "Sums"\nkind = "open"\ntasks = ["{name}/1"]\nepisodes_per_task = 8'
    site.load_round(f"{keys}\nopens = 2020-01-01T00:00:00Z")
    (site.folder / "adder.py").write_text(
        "def act(request): return {'answer': int(request['observation']['question'].split()[3]) + 0.5}"
    )
    api, url = site.add_team(name), site.start_agent("adder:act", name)
    agent = api.post("/agents", json={"name": "adder", "url": url}).json()
    run = api.post(f"/rounds/{name}/submissions", json={"agent": agent["id"]}).json()
    assert ended(api, run["id"])["score"] == 1

    page.goto(f"/dashboard?env={name}&task=1&seed=0")
    expect_step(page, 0)
    page.get_by_label("answer").fill("99")
    button(page, "Send").click()
    expect_score(page, 0)
