import re

from nudgenet.examples.tables import films, houses


def test_the_houses_demo_prices_unseen_houses(run):
    page = run("demo").out
    rows = page.partition("never saw")[2].splitlines()[3:8]
    assert "synthetic" in page
    for row, price in zip(rows, houses(2005)["price"].tail(5), strict=True):
        sold, predicted, low, high = (int(each.replace(",", "")) for each in row.split()[3:])
        assert sold == price
        assert low < predicted < high
        assert 0.8 < predicted / sold < 1.2


def test_the_movies_demo_ends_with_unseen_films_that_the_viewer_likes(run):
    page = run("demo", "movies").out
    numbers = [int(each) for each in re.findall(r"Film (\d+)", page.partition("unseen films")[2])]
    assert "synthetic" in page
    assert len(numbers) == 10
    assert min(numbers) > 800
    assert {films(1000)["liked"][number - 1] for number in numbers} == {"yes"}
    newcomer = page.partition("For a newcomer")[2].partition("Now yours")[0]
    listed = re.findall(r"^(\w+) \d+ ", newcomer, re.MULTILINE)
    assert len(listed) == 5
    assert set(listed) <= {"Western", "Space"}
