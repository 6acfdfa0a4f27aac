"""The dashboard's controls, worked as a visitor works them."""

from playwright.sync_api import expect

import geoshield

_POOLS = {"dispatch_fire": "Fire units", "dispatch_ambulance": "Ambulances"}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def follow(target):
    """Clicks, and waits for the next page's scripts. A click alone returns once that page has begun."""
    target.click()
    target.page.wait_for_load_state()


def click_at(target, when, count):
    """A click that the page sees as made at `when` and as the `count`th in a row, also under load."""
    target.scroll_into_view_if_needed()
    box, session = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    click = {"x": box["x"] + 9, "y": box["y"] + 9, "button": "left", "clickCount": count, "timestamp": when}
    for kind in ("mousePressed", "mouseReleased"):
        session.send("Input.dispatchMouseEvent", {"type": kind, **click})


def open_task(page, env, task_id, seed):
    """Opens the dashboard, and returns the same episode in this process with its first result."""
    page.goto(f"/dashboard?env={env}&task={task_id}&seed={seed}")
    expect_step(page, 0)
    twin = geoshield.make(env)
    return twin, twin.reset(task_id=task_id, seed=seed)


def expect_step(page, number):
    expect(page.locator("#clock")).to_contain_text(f"Step {number} of")


def expect_score(page, score):
    # JavaScript and Python round a tie differently.
    shown = page.evaluate("(score) => score.toFixed(3)", score)
    expect(page.locator(".gauge .figure")).to_have_text(shown)


def sentence(page, sentence_id):
    return page.locator(f"[data-sentence={sentence_id}]")


def enter_triage(page, action):
    name = action["action"]
    if name.startswith(("request_", "investigate_")):
        page.locator(f"#orders button[value={name}]").click()
        return
    page.locator(f"#orders input[value={name}]").check()
    if "threat_level" in action:
        page.get_by_role("radio", name=str(action["threat_level"]), exact=True).check()
    if action.get("deception_type"):
        page.get_by_label("Deception type").select_option(action["deception_type"])
    for field in {"reasoning", "cover_story_identified"} & action.keys():
        page.locator(f"#{field}").fill(action[field])
    for sentence_id in action.get("evidence", ()):
        sentence(page, sentence_id).click()
    button(page, "Send decision").click()


def fill_in_crisis(page, action):
    for zone, units in action["allocations"].items():
        for order, pool in _POOLS.items():
            if units.get(order):
                page.get_by_label(f"{pool} to {zone}", exact=True).fill(str(units[order]))
        if units.get("control_traffic"):
            page.get_by_label(f"Police to {zone}").press("Space")
    if "public_broadcast_message" in action:
        page.get_by_label("Public broadcast").fill(action["public_broadcast_message"])


def enter_crisis(page, action):
    fill_in_crisis(page, action)
    expect(button(page, "Dispatch")).to_be_enabled()
    page.press("#orders .primary", "Enter")


def cell(page, name):
    return page.locator(f"[data-cell={name}]")


def fill_in_watch(page, action):
    for kind in ("drone", "patrol"):
        for number, goal in enumerate(action.get(f"{kind}s", ()), start=1):
            page.get_by_label(f"Destination of {kind} {number}").fill(goal or "")
    for site, chance in action.get("forecast", {}).items():
        page.get_by_label(f"Forecast for {site}").fill(str(round(chance * 100)))
    if "memory" in action:
        page.get_by_label("Memory", exact=True).fill(action["memory"])


def draw_campaign(page, campaign, press=lambda target: target.click()):
    for number, column in enumerate(campaign["columns"], start=1):
        press(page.locator(f".unit.{column['kind']} button"))
        for stop in ("entry", "waypoint", "site"):
            press(cell(page, column[stop]))
        page.get_by_label(f"Turn of column {number}", exact=True).select_option(str(column["turn"]))
    if jam := campaign["jam"]:
        press(page.locator(".unit.jam button"))
        press(cell(page, jam["cell"]))
        page.get_by_label("Turn of the jam").select_option(str(jam["turn"]))


def enter_watch(page, action):
    (draw_campaign if "columns" in action else fill_in_watch)(page, action)
    expect(page.locator("#orders .primary")).to_be_enabled()
    page.press("#orders .primary", "Enter")


ENTER = {"triage": enter_triage, "crisis": enter_crisis, "watch": enter_watch}
