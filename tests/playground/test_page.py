"""The page in real Chromium, against the real command."""

import io
import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import nudgenet
from nudgenet.examples.tables import houses

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser, address):
    """Open a tab. A refused request logs an error in the console, so only exceptions fail."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("weberror", lambda error: errors.append(error.error))

        def open_tab(query=""):
            page = context.new_page()
            page.goto(f"{address}?{query}")
            page.locator(".node, .handle").locator("visible=true").first.wait_for()
            return page

        yield open_tab
    assert not errors


def control(page, name):
    return page.get_by_label(name, exact=True)


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def answer_to(page, action, locator):
    with page.expect_response(f"**/{action}") as response:
        locator.click()
    return response.value.json()


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)


def play_until_accurate(page):
    control(page, "Play").click()
    expect(page.locator("#score")).to_have_text(re.compile(r"(9[5-9]|100)% test accuracy"))
    control(page, "Pause").click()


def test_xor_is_learned(visit):
    page = visit("table=xor&noise=0")
    assert number(page.locator("#test-loss").inner_text()) > 0.5
    play_until_accurate(page)


def test_a_dropped_semicolon_file_is_learned(visit):
    sizes = np.random.default_rng(0).uniform(0, 9, 200)
    lines = [f"{size:.2f};{'groß' if size > 4 else 'klein'}".replace(".", ",") for size in sizes]
    page = visit()
    dropped = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "maße.csv"));
            return transfer;
        }""",
        "\n".join(["Länge;Art", *lines]),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator("#row-counts")).to_have_text("maße.csv. 160 to train on and 40 to test.")
    expect(page.locator(".name")).to_have_text(["Länge", "Art = klein"])
    play_until_accurate(page)


def test_slow_motion_shows_the_numbers_of_network_step(visit):
    page = visit("table=hills&hidden=[3]&activation=tanh&learning_rate=0.1")
    shown = answer_to(page, "look", page.locator("#rows tbody tr").nth(1))["frame"]["step"]
    weights, biases = ([layer[part] for layer in shown["layers"]] for part in ("weights", "bias"))
    network = nudgenet.Network.from_weights(weights, "tanh", biases=biases)
    step = network.step(shown["layers"][0]["inputs"], shown["wanted"], learning_rate=0.1)
    hidden, output = step.layers

    def go_to(phase):
        button = page.get_by_role("button", name=phase)
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")

    def numbers(selector):
        texts = page.locator(selector).all_inner_texts()
        return [number(text.removeprefix("δ ")) for text in texts]

    expect(page.locator("#narration")).to_contain_text("Out comes")
    expected = [*hidden.inputs, *hidden.output, *step.prediction]
    assert numbers(".node + .chip") == pytest.approx(expected, rel=0.05)
    go_to("2 Loss")
    assert numbers("#narration b")[-1] == pytest.approx(step.error, rel=1e-3)
    go_to("3 Backpropagate")
    assert numbers(".chip.backward") == pytest.approx([*hidden.delta, *output.delta], rel=0.05)

    control(page, "neuron 1.2").click()
    control(page, "Which weight").select_option("Weight from y")
    expected = [hidden.delta[1], hidden.nudge[1, 1], hidden.new_weights[1, 1]]
    assert numbers(".formula b") == pytest.approx(expected, rel=1e-3)
    after = answer_to(page, "step", page.get_by_role("button", name="4 Update"))["frame"]["step"]
    for layer, weights in zip(after["layers"], network.weights, strict=True):
        np.testing.assert_allclose(layer["weights"], weights, rtol=1e-12)


def test_the_download_and_the_python_predict_what_the_page_showed(
    visit, run, tmp_path, monkeypatch
):
    page = visit("table=houses")
    control(page, "Train one epoch").click()
    expect(page.locator("#epoch")).to_have_text("1")
    control(page, "neuron 2.1").press("Enter")
    control(page, "Weight").fill("0.25")
    control(page, "Weight").press("Enter")
    page.keyboard.press("Escape")
    control(page, "Train one epoch").click()
    expect(page.locator("#epoch")).to_have_text("2")
    rows = [int(text) - 1 for text in page.locator("#rows tbody button").all_inner_texts()]
    shown = [number(text) for text in page.locator("#rows .predicted").all_inner_texts()]

    page.get_by_role("button", name="Take it home").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the model").click()
    monkeypatch.chdir(tmp_path)
    download.value.save_as(tmp_path / "downloaded.nudge")
    houses(600)[rows].write_csv("rows.csv")
    printed = run("predict", "downloaded.nudge", "rows.csv").out
    predicted = pl.read_csv(io.StringIO(printed))["predicted_price"].to_list()
    assert predicted == pytest.approx(shown, abs=1)

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the Python").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    python = page.evaluate("navigator.clipboard.readText()")
    assert "value=0.25" in python
    exec(python, {})
    repeated = nudgenet.load("houses.nudge").predict("rows.csv")
    assert repeated.equals(nudgenet.load("downloaded.nudge").predict("rows.csv"))


def test_divergence_is_explained_and_reset_recovers(visit):
    page = visit("table=slope&optimizer=sgd&learning_rate=10")
    control(page, "Play").click()
    expect(page.get_by_role("alert")).to_contain_text("diverged. With a learning rate of 10")
    page.get_by_role("button", name="Reset with a lower rate").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    control(page, "Play").click()
    expect(page.locator("#test-loss")).to_have_text(re.compile(r"^0\.00"))


def test_a_bad_upload_is_explained_and_changes_nothing(visit):
    page = visit("table=xor")
    upload(page, "notes.xlsx", "This is no workbook.")
    expect(page.get_by_role("alert")).to_contain_text("notes.xlsx")
    control(page, "Train one epoch").click()
    expect(page.locator("#epoch")).to_have_text("1")


def test_a_tables_warning_is_shown(visit):
    page = visit("table=xor")
    upload(page, "sums.csv", "a,b\n" + "1.5,2\n2.5,7\n3.5,4\n" * 5 + "Total,65\n")
    expect(page.get_by_role("alert")).to_contain_text("sums.csv: left out 1 row of totals")


def test_markup_in_a_table_stays_text(visit):
    name, label = "<img src=x onerror=alert(1)>", "<u>yes</u>"
    page = visit()
    upload(page, "<u>.csv", f"{name},answer\n" + f"1.5,{label}\n2.5,no\n3.5,no\n" * 5)
    expect(page.locator(".name").first).to_have_text(name)
    expect(page.locator("#legend")).to_contain_text(label)
    control(page, name).click()
    expect(control(page, "Which weight")).to_contain_text(name)
    expect(page.locator("main img, main u")).to_have_count(0)


def test_the_address_restores_the_settings(visit):
    page = visit("table=own")
    control(page, "Remove a layer").press("Enter")
    expect(page.locator(".node")).to_have_count(1 + 8 + 1)
    control(page, "Add a neuron in layer 1").press("Enter")
    expect(page.locator(".node")).to_have_count(1 + 9 + 1)
    expect(control(page, "Add a neuron in layer 1")).to_be_focused()
    control(page, "Batch size").select_option("64")
    page.reload()
    expect(page.locator(".node")).to_have_count(1 + 9 + 1)
    expect(control(page, "Batch size")).to_have_value("64")
    expect(page.locator("#row-counts")).to_contain_text("given.csv")


def test_an_address_past_the_limits_is_explained(visit):
    page = visit("hidden=[500]")
    expect(page.get_by_role("alert")).to_contain_text("1 to 12 neurons")
    expect(page.locator(".node")).to_have_count(2 + 8 + 8 + 1)


def test_an_outlier_drags_mse_furthest(visit):
    page = visit("view=losses")
    errors = page.locator(".verdict td:nth-child(2)")
    before = errors.all_inner_texts()
    chart = page.locator("#fits").bounding_box()
    page.get_by_role("slider", name="Price of sale 1", exact=True).hover()
    page.mouse.down()
    page.mouse.move(chart["x"], chart["y"])
    page.mouse.up()
    expect(errors.first).not_to_have_text(before[0])
    mse, mae, huber = (number(text[1:]) for text in errors.all_inner_texts())
    assert mse > 1.5 * max(mae, huber)
