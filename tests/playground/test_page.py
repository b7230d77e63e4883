"""The page in real browsers, at a laptop's width and a phone's, against the real command."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import nudgenet
from nudgenet.examples.tables import houses

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def trained(sales):
    return nudgenet.train(sales, "price")


def test_a_dropped_file_becomes_priced_rows(playground, sales, trained, tmp_path):
    page = playground
    page.visit("view=model")
    page.drop("sales.csv", sales.read_text())
    expect(page.locator("#row-counts")).to_have_text("sales.csv: 240 rows.")
    page.control("Predict").select_option("price")
    page.press("Train the real model")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()

    own = trained.summary.validation["price"]
    figures = [f"${each['mae']:,.0f}" for each in (own.scores, own.baseline)]
    expect(page.locator(".scores .big")).to_have_text(figures)
    expect(page.locator("#column-notes")).to_contain_text("locationcategory4 values")

    page.retype("size", "2500")
    page.control("location").select_option("downtown")
    row = {"size": 2500, "bedrooms": houses(240)["bedrooms"][0], "location": "downtown"}
    price, low, high = (f"${each:,.0f}" for each in trained.predict(row, interval=0.9).row(0))
    expect(page.locator("#answers")).to_have_text(f"price{price}90% interval: {low} to {high}")
    *parts, total = page.numbers("#reasons li b")
    assert sum(parts) == total
    reasons = nudgenet.explain(trained, row)["price"].contributions.row(0)
    assert sorted(parts[1:]) == pytest.approx(sorted(reasons), abs=1)
    page.retype("size", "45000")
    expect(page.locator("#reasons .doubt")).to_contain_text("size is 45,000")

    page.drop("new.csv", "size,bedrooms\n900,2\n", on="#batch")
    expect(page.notices).to_contain_text("location")
    text = f"note,size,bedrooms,location\n=1+cmd(),900,2,suburb\n{MARKUP},2000,4,lakeside\n"
    page.drop("new.csv", text, on="#batch")
    expect(page.locator(".preview")).to_contain_text(MARKUP)
    priced = pl.read_csv(page.download("Download the predictions", tmp_path / "priced.csv"))
    expected = trained.predict(pl.read_csv(text.encode()), interval=0.9)
    assert priced["note"].to_list() == ["'=1+cmd()", MARKUP]
    np.testing.assert_allclose(priced.select(expected.columns), expected)
    model = nudgenet.load(page.download("Download the model", tmp_path / "sales.nudge"))
    assert model.predict(sales).equals(trained.predict(sales))
    expect(page.frame_locator("#report iframe").locator("h1")).to_contain_text("price")
    assert not page.overlaps(".card")


def test_slow_motion_writes_out_the_step_that_network_takes(playground):
    page = playground
    page.visit("table=hills&hidden=[3]&activation=tanh&learning_rate=1")
    with page.expect_response("**/look") as response:
        page.locator("#rows tbody button").nth(1).click()
    shown = response.value.json()["frame"]["step"]
    weights, biases = ([layer[part] for layer in shown["layers"]] for part in ("weights", "bias"))
    network = nudgenet.Network.from_weights(weights, "tanh", biases=biases)
    step = network.step(shown["layers"][0]["inputs"], shown["wanted"], learning_rate=1)
    (hidden, output), working = step.layers, page.locator("#working")

    def go_to(phase, formula):
        page.press(phase)
        expect(working).to_contain_text(formula)
        assert not page.overlaps(".chip")
        assert not page.scrolls_sideways

    go_to("1 Predict", re.compile(r"Σ weight . input \+ bias.*tanh\(sum\).*centre \+ spread . sum"))
    expected = [*hidden.inputs, *hidden.output, *step.prediction]
    assert page.numbers(".node + .chip") == pytest.approx(expected, rel=0.05)
    *results, height = page.numbers("#working b")
    assert results == pytest.approx([hidden.sum[0], hidden.output[0], *output.sum], rel=1e-3)
    assert height == pytest.approx(page.numbers("#rows .predicted")[1], abs=0.01)
    go_to("2 Loss", "(prediction \N{MINUS SIGN} answer)²")
    assert page.numbers("#working b") == pytest.approx([*step.target, step.error], rel=1e-3)
    go_to("3 Backpropagate", "δ \N{MULTIPLICATION SIGN} input")
    assert page.numbers(".chip.backward") == pytest.approx([*hidden.delta, *output.delta], rel=0.05)
    go_to("4 Update", "rate \N{MULTIPLICATION SIGN} nudge")
    assert page.numbers("#working b")[-1] == pytest.approx(output.new_weights[0, 0], rel=1e-5)
    expect(page.locator("#narration")).to_contain_text("The step overshot")


def test_the_keyboard_edits_a_weight_and_the_network_goes_home(playground, tmp_path, monkeypatch):
    page = playground
    page.visit("table=houses")
    expect(page.locator("#score")).to_have_text(
        re.compile(r"\$[\d,]+ mean error in price on test rows; guessing the average: \$[\d,]+")
    )
    page.locator("#skip").press("Enter")
    expect(page.locator("#rows tbody button").first).to_be_focused()
    page.control("size").press("ArrowDown")
    expect(page.control("bedrooms")).to_be_focused()
    expect(page.locator(".node:not([tabindex='-1'])")).to_have_count(1)

    neuron, weight = page.control("neuron 2.1"), page.control("Weight")
    neuron.press("Enter")
    assert weight.bounding_box()["width"] > 90
    page.retype("Weight", "1e9")
    weight.press("Enter")
    expect(page.notices).to_contain_text("A weight must lie within")
    page.retype("Weight", "0.25")
    weight.press("Enter")
    expect(page.notices).to_have_count(0)
    weight.press_sequentially("7")
    weight.press("Escape")
    expect(neuron).to_be_focused()
    page.control("L1 penalty").select_option("0.01")
    page.press("Train one epoch")
    expect(page.locator("#epoch")).to_have_text("1")
    expect(page.notices).to_have_count(0)

    page.press("Take it home")
    downloaded = nudgenet.load(page.download("Download the model", tmp_path / "a.nudge"))
    rows = houses(600)[[int(number) - 1 for number in page.numbers("#rows tbody button")]]
    predicted = downloaded.predict(rows)["predicted_price"].to_list()
    assert predicted == pytest.approx(page.numbers("#rows .predicted"), abs=1)
    python = page.control("Python").input_value()
    assert re.findall(r"(?:value|l1)=[\d.]+", python) == ["value=0.25", "l1=0.01"]
    monkeypatch.chdir(tmp_path)
    exec(python, {})
    assert nudgenet.load("houses_playground.nudge").predict(rows).equals(downloaded.predict(rows))


def test_a_wrecked_network_is_explained_and_xor_needs_only_its_product(playground):
    page = playground
    page.visit("learning_rate=10&epochs=16")
    page.press("Play")
    expect(page.notices).to_contain_text(re.compile("wrecked.*dead neurons.*rate of 10"))
    assert not page.overlaps(".notice, .card")
    page.press("Reset with a lower rate")
    expect(page.notices).to_have_count(0)

    page.press("XOR")
    page.control("x·y as an input").check()
    expect(page.locator(".name")).to_contain_text(["x·y"])
    page.press("Play")
    expect(page.locator("#score")).to_have_text(
        re.compile(r"^(9[5-9]|100)\.\d% accuracy on colour")
    )
    page.press("Pause")
    expect(page.notices).to_have_count(0)


def test_the_curve_keeps_its_early_dip(playground):
    page = playground
    page.visit("table=circle&noise=1&test_share=0.9&epochs=20&batch_size=64")
    page.press("Play")
    expect(page.locator("#best-epoch")).to_contain_text("Overfitting")
    page.press("Pause")
    kept = page.evaluate(
        """async () => {
            const [{ extended }, { state, update }] =
                await Promise.all([import("./history.js"), import("./state.js")]);
            let history = state.history;
            for (let epoch = state.frame.epoch + 1; epoch <= 3000; epoch++) {
                history = extended(history, { ...state.frame, epoch });
            }
            update({ history, frame: { ...state.frame, epoch: 3000 } });
            return history.map(({ epoch }) => epoch);
        }"""
    )
    assert kept[:50] == list(range(50))
    assert len(kept) < 1000
    start, dip = (
        float(page.locator(f"#loss-chart .{line}").get_attribute("points").split(",")[0])
        for line in ("test", "best")
    )
    assert dip - start > 30


def test_an_outlier_moves_mse_most_and_mae_least(playground, sales):
    page, moved = playground, ".verdict td:nth-child(2)"
    page.visit("view=losses")
    for unmoved in ("$0", "0"):
        expect(page.locator(moved)).to_have_text([unmoved] * 3)
        page.press("Make an outlier")
        expect(page.locator(moved).first).not_to_have_text(unmoved)
        mse, mae, huber = page.numbers(moved)
        assert mae < huber < mse or (unmoved == "0" and max(mae, huber) < mse)
        page.drop("sales.csv", sales.read_text())
        expect(page.notices).to_contain_text("Choose a column of sales.csv")
        page.control("Predict").select_option("price")
        expect(page.locator("#fits-hint")).to_contain_text("Up: price. Across: size.")
    point = page.get_by_role("slider", name="Point 60", exact=True)
    point.hover()
    page.mouse.down()
    page.mouse.move(200, 1)
    page.mouse.up()
    expect(page.locator(moved).first).not_to_have_text("0")


def test_choices_of_columns_and_layers_are_never_lost(playground, sales):
    page = playground
    page.visit("table=houses")
    page.open_file(sales)
    expect(page.locator("#empty h2")).to_have_text("Which column should be predicted?")
    page.press("location")
    expect(page.locator(".name.after")).to_have_count(4)
    page.control("Predict").select_option("price")
    expect(page.locator(".name.after")).to_have_text(["price"])
    expect(page.control("price as an input")).to_be_disabled()

    # All at once, so that each comes before the answer to the one before.
    clicks = ["size as an input", "location as an input", *["Add a neuron in layer 1"] * 3]
    page.evaluate(
        """names => { for (const name of names)
            document.querySelector(`[aria-label="${name}"]`).click(); }""",
        clicks,
    )
    expect(page.locator(".node")).to_have_count(1 + 11 + 8 + 1)
    expect(page.locator(".name.before")).to_have_text(["bedrooms"])
    page.control("bedrooms as an input").uncheck()
    expect(page.locator("#empty")).to_contain_text("tick at least one")
    page.control("size as an input").check()

    page.drop("notes.xlsx", "This is no workbook.")
    expect(page.notices).to_contain_text("notes.xlsx")
    page.press("Train one epoch")
    expect(page.locator("#epoch")).to_have_text("1")
    page.press("Add a layer")
    expect(page.locator(".node")).to_have_count(1 + 11 + 8 + 8 + 1)
    expect(page.notices).to_have_count(0)
    assert not page.overlaps("#widths button")
    [(left, top, right, bottom)] = page.boxes("#plot")
    assert right - left > 250
    assert 0.7 < (bottom - top) / (right - left) < 1.4


def test_messages_offer_controls_and_a_tables_text_stays_text(playground, workbook):
    page = playground
    page.visit("batch_size=0&hidden=[500]&activation=relu")
    expect(page.notices).to_contain_text(["sets batch_size to 0", "sets hidden to [500]"])
    expect(page.control("Batch size")).to_have_value("16")
    expect(page.control("Activation")).to_have_value("ReLU")

    rng = np.random.default_rng(0)
    heat, cost = rng.normal(20, 3, (2, 200)).round(2)
    heat[::10] = -200
    rows = [[MARKUP, "cost", "copy"], *zip(heat, cost, cost * 2, strict=True)]
    page.open_file(workbook(Other=[["a", "b"], [1, 2], [3, 5], [4, 9]], Costs=rows))
    expect(page.control("Sheet")).to_have_value("Other")
    page.control("Sheet").select_option("Costs")
    page.press("cost")
    expect(page.notices).to_have_count(2)
    assert not re.search(r"missing=|--\w|ignore", page.locator("#notices").inner_text())
    page.press("Treat -200 as a gap")
    expect(page.notices).to_have_count(1)
    page.press("Leave out copy")
    expect(page.notices).to_have_count(0)
    expect(page.locator(".name.before")).to_have_text([MARKUP, f"{MARKUP} = (gap)"])
    expect(page.locator("main img")).to_have_count(0)

    page.drop("ways.csv", "day;size\n" + "".join(f"0{n}/0{n + 1}/2024;{n}\n" for n in range(1, 9)))
    page.notices.get_by_label("Order of a date").select_option("Day first: 31/01")
    expect(page.locator("#row-counts")).to_have_text("ways.csv: 8 rows.")
    expect(page.notices.filter(has_text="two ways")).to_have_count(0)


def test_the_address_restores_the_settings(playground):
    page = playground
    page.visit('table=own&targets=["height"]&hidden=[11]')
    page.control("Add a neuron in layer 1").press("Enter")
    expect(page.locator(".node")).to_have_count(1 + 12 + 1)
    expect(page.control("Add a neuron in layer 1")).to_be_focused()
    page.control("Batch size").select_option("64")
    page.reload()
    expect(page.locator(".node")).to_have_count(1 + 12 + 1)
    expect(page.control("Batch size")).to_have_value("64")
    expect(page.locator("#row-counts")).to_contain_text("given.csv")
