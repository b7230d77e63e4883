"""How a model looks in a notebook. It takes its colours and fonts from the notebook's theme."""

import jinja2

from nudgenet.model.display import MAIN_SCORES, column_notes, headline, provenance_notes, rounded
from nudgenet.model.state import ModelState
from nudgenet.phrasing import readable

_TEMPLATE = """
<div>
<p><strong>A model of {{ model.targets | join(", ", "name") }}</strong>: {{ headline }}</p>
{% for target, own in model.summary.validation.items() %}
<table>
<tr>
  <th style="text-align: left">{{ target }}, on {{ "{:,}".format(own.n_rows) }} held-out rows</th>
  <th>model</th>{% if target in later %}<th>on later rows</th>{% endif %}
  <th>guessing the average</th>
</tr>
{% for name, label in scores.items() if name in own.scores %}
<tr>
  <td style="text-align: left">{{ label }}</td>
  <td>{{ readable(rounded(name, own.scores[name])) }}</td>
  {% if target in later %}
  <td>{{ readable(rounded(name, later[target].scores[name])) if name in later[target].scores }}</td>
  {% endif %}
  <td>{{ readable(rounded(name, own.baseline[name])) }}</td>
</tr>
{% endfor %}
</table>
{% if not own.beats_guessing %}<p>That is not clearly better than guessing.</p>{% endif %}
{% endfor %}
{% for caveat in model.summary.caveats %}<p>{{ caveat }}</p>{% endfor %}
{% for heading, rows in details.items() %}
<details>
<summary>{{ heading }}</summary>
<table>
{% for cells in rows %}
<tr>{% for cell in cells %}<td style="text-align: left">{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table>
</details>
{% endfor %}
</div>
"""


def notebook_view(model: ModelState) -> str:
    return jinja2.Template(_TEMPLATE, autoescape=True, trim_blocks=True).render(
        model=model,
        later=model.summary.later,
        headline=headline(model),
        scores=MAIN_SCORES,
        rounded=rounded,
        details={
            "How each column was read": column_notes(model),
            "How it was made": provenance_notes(model.summary.provenance),
        },
        readable=readable,
    )
