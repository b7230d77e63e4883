"""Small synthetic tables. No real house, film or person is behind any row."""

import numpy as np
import polars as pl

FILM_TARGETS = ("liked", "box_office", "oscar_odds")

_PRICE_PER_SQUARE_FOOT = {"downtown": 310, "lakeside": 265, "suburb": 190, "countryside": 135}
_RISK_OF_REGION = {"city": 1.5, "suburb": 1.0, "town": 0.9, "coast": 0.8, "countryside": 0.6}
# Each director's pull on this viewer, on the box office and on the awards.
_DIRECTORS = {
    "Director A": (1.6, 0.1, 1.0),
    "Director B": (0.6, 0.8, -0.6),
    "Director C": (0.0, -0.5, 1.2),
    "Director D": (-0.4, 0.5, -1.0),
    "Director E": (-1.5, -0.3, -0.4),
    "Director F": (0.2, -0.6, 0.0),
}


def houses(n_rows: int = 2000, seed: int = 0) -> pl.DataFrame:
    """Synthetic sales: size in square feet, bedrooms, location and price."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(7.4, 0.35, n_rows).round(-1)
    bedrooms = np.clip(size / 600 + rng.normal(0.3, 0.7, n_rows), 1, 7).round()
    location = rng.choice(list(_PRICE_PER_SQUARE_FOOT), n_rows)
    rate = np.array([_PRICE_PER_SQUARE_FOOT[place] for place in location])
    worth = 30_000 + rate * size * (size / 1600) ** -0.15 + 9_000 * np.minimum(bedrooms, 4)
    price = (worth * rng.lognormal(0, 0.06, n_rows)).round(-2)
    return pl.DataFrame(
        {
            "size": size.astype(int),
            "bedrooms": bedrooms.astype(int),
            "location": location,
            "price": price.astype(int),
        }
    )


def films(n_rows: int = 800, seed: int = 0) -> pl.DataFrame:
    """Synthetic films: two scores out of 100, a director, and the three `FILM_TARGETS`."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(size=n_rows)
    critics, audience = 0.7 * quality + 0.7 * rng.normal(size=(2, n_rows))
    director = rng.choice(list(_DIRECTORS), n_rows)
    taste, draw, prestige = np.array([_DIRECTORS[name] for name in director]).T
    appeal = 0.7 * critics + 1.5 * audience + taste + rng.normal(0, 0.6, n_rows)
    takings = 60e6 * np.exp(0.6 * audience + draw + rng.normal(0, 0.2, n_rows))
    acclaim = 1.5 * critics + prestige - 2 + rng.normal(0, 0.2, n_rows)
    return pl.DataFrame(
        {
            "title": [f"Film {number}" for number in range(1, n_rows + 1)],
            "critics": np.clip(62 + 17 * critics, 1, 100).astype(int),
            "audience": np.clip(64 + 15 * audience, 1, 100).astype(int),
            "director": director,
            "liked": np.where(appeal > 0, "yes", "no"),
            "box_office": takings.round(-4).astype(int),
            "oscar_odds": (1 / (1 + np.exp(-acclaim))).round(3),
        }
    )


def policies(n_rows: int = 20_000, seed: int = 0) -> pl.DataFrame:
    """Synthetic motor policies, each insured for some `years`. About 9% have claims, and a cost."""
    rng = np.random.default_rng(seed)
    years = np.where(rng.random(n_rows) < 0.4, 1, rng.uniform(0.02, 1, n_rows)).round(2)
    age, car_age = 18 + 70 * rng.beta(1.8, 2.8, n_rows), rng.gamma(2, 3.5, n_rows)
    power = rng.lognormal(4.5, 0.3, n_rows)
    region = rng.choice(list(_RISK_OF_REGION), n_rows)
    youth, punch = np.exp(-(age - 18) / 7), np.log(power / 90)
    risk = 1.3 * youth + 0.4 * (age > 72) + punch * (0.3 + 1.2 * youth) - 0.02 * car_age
    rate = 0.125 * np.exp(risk) * np.array([_RISK_OF_REGION[place] for place in region])
    claims = rng.poisson(rate * years)
    cost = rng.gamma(0.8 * claims, 2500 * np.exp(0.5 * punch - 0.03 * car_age))
    return pl.DataFrame(
        {
            "years": years,
            "driver_age": age.astype(int),
            "car_age": car_age.astype(int),
            "power": power.astype(int),
            "region": region,
            "claims": claims,
            "cost": np.ceil(cost).astype(int),
        }
    )
