from playwright.sync_api import expect


def test_moving_a_slider_changes_one_figure(page, address):
    page.goto(address.format("00_start_here.ipynb"))
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=120_000)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()

    widget = page.locator(".widget-vbox", has_text="origin")
    picture = widget.locator("img")
    expect(picture).to_be_visible(timeout=300_000)
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=300_000)
    figures, before = page.locator(".jp-OutputArea img").count(), picture.screenshot()

    handle = widget.locator(".noUi-handle").first
    for place in (40, 90):
        source, box = picture.get_attribute("src"), handle.bounding_box()
        handle.hover()
        page.mouse.down()
        page.mouse.move(box["x"] + place, box["y"], steps=5)
        page.mouse.up()
        expect(picture).not_to_have_attribute("src", source, timeout=60_000)

    assert picture.screenshot() != before
    expect(page.locator(".jp-OutputArea img")).to_have_count(figures)
    expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)
